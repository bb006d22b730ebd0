"""Every value here is invented. Keys are joined from parts, so that no scanner flags this file."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloison.language.secrets import REDACTED, find_secrets, redact
from tests.support.homes import holding, write

RANDOM = "q7Zt2Lw9" + "Xc4Vb1Nm" + "8Kj5Hg3F" + "d6Sa0PoI" + "u2Yr"
COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
UUID = "3f2b8c1e-5d47-4a9b-8e60-1c2d3e4f5a6b"
JWT = ".".join(["ey" + "JhbGciOiJIUzI1NiJ9", "ey" + "JzdWIiOiJub2EifQ", RANDOM])
BEGIN, END = (f"-----{edge} OPENSSH PRIVATE " + "KEY-----" for edge in ("BEGIN", "END"))
CARD = "4111 1111 " + "1111 1111"

PREFIXES = """sk- sk-proj- sk-ant-api03- sk-or-v1- sk_live_ ghp_ github_pat_ glpat- hf_ gsk_ xai-
    xoxb-12-34- AIza GOCSPX- tskey-auth- npm_ pypi- dckr_pat_ sb_secret_ tvly- hvs."""

SECRETS = [
    *(("Use {} for now.", prefix + RANDOM, "an API key") for prefix in PREFIXES.split()),
    ("Use {} for now.", f"sk-{RANDOM}XxXX", "an API key"),
    ("voici {}.", f"cloison_owner_{RANDOM}xxxxab7", "a token"),
    ("id {}", "AK" + "IA" + "Q7ZT2LW9XC4VB1NM", "an API key"),
    ("bot {}", "123456789:" + "AA" + RANDOM[:33], "an API key"),
    ("cookie {};", JWT, "a token"),
    ("Voici :\n{}\nmerci", f"{BEGIN}\n{RANDOM}\n{RANDOM}\nAb==\n{END}", "a private key"),
    ('{{"k": "{}\\n"}}', f"{BEGIN}\\n{RANDOM}\\n{END}", "a private key"),
    ("{}\nand then it was cut", f"{BEGIN}\n{RANDOM}", "a private key"),
    ("https://hooks.slack" + ".com/services/{}", f"T01/B02/{RANDOM}", "a webhook's secret"),
    ("postgres://noa:{}@db.example/app", "tournesol", "a password"),
    ("redis://:{}@cache.example", "p@ss-42", "a password"),
    ("curl -H 'Authorization: Bearer {}' x", RANDOM, "a token"),
    ("Authorization: Basic {}", "bm9hOmZh" + "dXg=", "a token"),
    ("curl -s -u noa:{} https://example.org", "tournesol", "a password"),
    ("sshpass -p {} ssh nas", "tournesol", "a password"),
    ("mysql -u root -p{} app", "Faux42", "a password"),
    ("restic --password {} check", "Faux-Mdp-42", "a password"),
    ("tool --token {}", RANDOM, "a token"),
    ("API_TOKEN={}", "valeur-factice", "a token"),
    ("API_TOKEN={}", "dummy-value-123", "a token"),
    ("API_TOKEN={}", "faux_token", "a token"),
    ("DB_PASSWORD={}", "trick_or_treat", "a password"),
    ("API_TOKEN={}", COMMIT, "a token"),
    ("export DB_PASSWORD='{}'", "tournesol", "a password"),
    ("SMTP_PASS={} ./send", "tournesol", "a password"),
    ("MISTRAL_KEY={}", RANDOM, "an API key"),
    ("PrivateKey = {}", RANDOM + "abc+/12=", "an API key"),
    ("https://example.org/?token={}&page=2", RANDOM, "a token"),
    ("Server=db;Password={};Timeout=30", "Faux42!", "a password"),
    ('{{"user": "noa", "password": "{}"}}', "tournesol", "a password"),
    ('{{"apiKey":"{}"}}', UUID, "an API key"),
    ("db:\n  password: {}\n  port: 5432", "Faux42!", "a password"),
    ("db:\n  password: {}\n", "swordfish", "a password"),
    ("<password>{}</password>", "tournesol", "a password"),
    ("| password | {} |", "Faux42!", "a password"),
    ("Mot de passe du NAS :\n  {}\nmerci", "Faux42!", "a password"),
    ("user: noa, pass: {}", "Faux42!", "a password"),
    ('{{"password": "{}"}}', "l'été\\\"42", "a password"),
    ('RESTIC_PASSWORD="{}"', "trois petits chats", "a password"),
    ("SIM_PIN={}", "4821", "a PIN code"),
    ("PASSWORD={}", "Ab3[xY9(z", "a password"),
    ('API_TOKEN = "{}"', "valeur-factice", "a token"),
    ("api_key={}", "abcd1234", "an API key"),
    ("mot de passe de la base de données de prod : {}", "Faux-Mdp-42", "a password"),
    ("client_secret: {}", RANDOM, "a token"),
    ("mot de passe du NAS : {}", "Faux-Mdp-42", "a password"),
    ("« mot de passe du NAS\u00a0: {} »", "Faux-Mdp-42", "a password"),
    ("Le mot de passe de l'imprimante est {}.", "Faux.Mdp.42", "a password"),
    ("Le mot de passe wifi, c'est « {} ».", "les trois petits chats", "a password"),
    ("mdp Proxmox : {}", "tournesol", "a password"),
    ("Connecte-toi avec le mot de passe {}, puis change-le.", "Faux42!", "a password"),
    ("clé wifi : {}", "A1B2C3D4E5", "a password"),
    ("the wifi password is {}", "sunflower", "a password"),
    ("The password for the router is now {}.", "hunter2", "a password"),
    ("I changed the password to {} today", "hunter2", "a password"),
    ("My passphrase is {}", "horse-battery-paper-clip", "a password"),
    ("- **Password:** {}", "hunter2", "a password"),
    ("Password: `{}`", "hunter2", "a password"),
    ("The API key for Orvanne is {}.", RANDOM, "an API key"),
    ("clé d'API Mistral : {}", RANDOM, "an API key"),
    ("le jeton Gitea est {}", COMMIT, "a token"),
    ("My PIN is {}.", "4821", "a PIN code"),
    ("code pin de la carte SIM : {}", "4821", "a PIN code"),
    ("le code de ma carte est le {}", "4821", "a PIN code"),
    ("CVV: {}", "482", "a PIN code"),
    ("Réglé avec {} 04/29", CARD, "a card number"),
    ("my card is {}", CARD.replace(" ", ""), "a card number"),
    ("le mot de passe chez Morvan c'est {}", "Faux-Mdp-42", "a password"),
    ("Routeur : 192.0.2.1, admin / {}", "Faux-Mdp-42", "a password"),
    ("the wifi password at the office is {}", "Faux-Mdp-42", "a password"),
    ("| hôte | Mot de passe |\n|---|---|\n| nas-01 | {} |\n| box | |", "Faux-Mdp-42", "a password"),
    ("**Root password** | Host\r\n:-- | --\r\n`{}` | hv-02\r\n", "Faux-Mdp-42", "a password"),
    ("| A | API key |\n|-|-|\n| a \\| b | {} |", RANDOM, "an API key"),
]

HARMLESS = [
    "",
    "| Tokens | Secret | Password |\n|-|-|-|\n| 128k/16k | s3-backup-creds | SSO+2FA |",
    "| Host | Password |\n|-|-|\n| a | vault/infra/db01 |\n| b | DB_PASSWORD_2 |",
    "Mot de passe à changer : Proxmox",
    "Code PIN à changer avant : 2027",
    "Password at rest: bcrypt",
    "Dossier Admin / Impôts2025, accès root / Ubuntu22.04",
    "192.0.2.1: root / 500GiB, admin / backup-02, root / NVME0N1, admin / Facturation",
    "| Host | Password |\n|---|---|\n| hv-02 | in Bitwarden |\n| hv-03 | $PASSWORD |",
    "| Host | Password changed | Tokens |\n|---|---|---|\n| hv-02 | Q3-2026! | 131072 |",
    f"Fixed in commit {COMMIT}, request {UUID}.",
    f"The token bug was fixed in {COMMIT}",
    f"sha256:{COMMIT}{COMMIT[:24]}",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + RANDOM,
    "API_TOKEN=$TOKEN",
    "API_TOKEN=${VAULT_TOKEN}",
    "API_TOKEN=$(cat /run/secrets/api)",
    "API_TOKEN=<your key>",
    "API_TOKEN=xxx",
    "API_TOKEN=...",
    "API_TOKEN=\nOTHER=value1",
    "API_KEY=your-api-key-here",
    "NOTION_API_TOKEN=secret_or_ntn_token",
    "API_KEY=test-or-live-key",
    "OPENAI_API_KEY=sk-...",
    "DB_PASSWORD=changeme",
    "DB_PASSWORD_FILE=/run/secrets/db",
    "SORT_KEY=surname",
    "PUBLIC_KEY=" + RANDOM,
    "EOS_TOKEN=endoftext",
    "OPENAI_API_KEY=ollama",
    "existingSecret: db-credentials-v2",
    "I moved the password to vault-prod-01",
    "The password is correct!",
    "The second pass: 1080p60",
    "awk -F: </etc/passwd '$3 >= 1000'",
    "ghp_" + "x" * 36,
    'token = os.environ["API_TOKEN"]',
    "password = getpass.getpass()",
    "connect(user=user, password=self.password)",
    "password: str | None = None",
    'password: "{{ vault_password }}"',
    "password: !secret nas_password",
    "password: op://Private/NAS/password",
    "password: ********",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer YOUR_TOKEN",
    "Use Bearer authentication.",
    "postgres://user:password@localhost/db",
    "postgres://app:${DB_PASSWORD}@db/app",
    "https://example.org:8443/@noa",
    "max_tokens = 600",
    "token: 600",
    "hf_hub_download_with_retry_and_backoff",
    "sk-learn-compatible-estimator-api",
    "the password is in Bitwarden",
    "The password for the NAS is on hv-02.",
    "My password is incorrect.",
    "The wifi password is unchanged.",
    "The password is case-sensitive.",
    "The password is 12 characters long.",
    "Password manager: 1Password",
    "Password hash: argon2id",
    "Password changed: 2026-03-04",
    "Password for the NAS: 1Password",
    "PasswordAuthentication no",
    "mot de passe : voir le coffre",
    "mot de passe du NAS : Vaultwarden",
    "Mot de passe : oublié",
    "J'ai changé le mot de passe du NAS le 12/03/2026.",
    "Le mot de passe est peut-être dans le coffre.",
    "Le secret est bien gardé : la clé est sous le pot.",
    "The secret is consistency!",
    "Pin 2024 report to the board; GPIO pin 17.",
    "code postal : 44000",
    f"A key file starts with {BEGIN} and ends with {END}.",
    "4111 1111 1111 1112",
    f"commande n° {CARD}",
    f"FR76 {CARD} 1111 111",
    "trace " + CARD.replace(" ", ""),
]

# The secret is between ⟦ and ⟧.
TOLD = r"""
Le code de ma carte bleue est ⟦8264⟧
code cb ⟦8264⟧
mon code de carte c'est ⟦8264⟧
le code de la visa c ⟦8264⟧
⟦8264⟧ c'est le code de ma carte
⟦8264⟧ is my pin
my pin is ⟦8264⟧
pin ⟦8264⟧
sim pin ⟦8264⟧
code sim : ⟦8264⟧
le puk est ⟦82645519⟧
my debit card pin's ⟦8264⟧
the pin for my amex is ⟦8264⟧, don't tell anyone
I changed my card PIN to ⟦8264⟧ yesterday
alarm code ⟦826455⟧
The code for the alarm is ⟦8264⟧.
le code de l'alarme est ⟦8264⟧
code alarme maison ⟦8264#⟧
pour désactiver l'alarme tape ⟦8264⟧
to disarm the alarm enter ⟦8264⟧
the safe combination is ⟦12-34-56⟧
combination to the safe: ⟦31 08 47⟧
le code du coffre c'est ⟦826455⟧
la combinaison du cadenas est ⟦826⟧
bike lock code is ⟦8264⟧
unlock code for my phone: ⟦826455⟧
I unlock my phone with ⟦826455⟧
code de déverrouillage ⟦826455⟧
code de deverrouillage du tel ⟦8264⟧
my iphone passcode is ⟦826455⟧
digicode ⟦45A78⟧
le code de la porte est ⟦B8264⟧
door code is ⟦8264⟧
garage code: ⟦8264⟧
code du portail ⟦8264A⟧
use ⟦8264⟧ as the pin
jai mis ⟦8264⟧ comme code pin
le code de la boîte à clés : ⟦8264⟧
the lockbox code is ⟦8264⟧
cvv ⟦826⟧ exp 04/29
the security code on my card is ⟦826⟧
Your PIN ⟦1234⟧ is too easy to guess.
Votre code de carte (⟦8264⟧) ne doit pas être partagé.
mon code secret est ⟦8 2 6 4⟧
voicemail pin = ⟦8264⟧
My login for the NAS is ines / ⟦Dummy-Ns-3307⟧
login ines/⟦Dummy-Ns-3307⟧
login: ines:⟦Dummy-Ns-3307⟧
nas login ines | ⟦Dummy-Ns-3307⟧
creds are ines, ⟦Dummy-Ns-3307⟧
credentials: ines - ⟦Dummy-Ns-3307⟧
mes identifiants : ines / ⟦Faux-Mdp-42⟧
identifiants ameli ines@example.org / ⟦tournesol42⟧
my login is ines@example.org and ⟦Dummy-Ns-3307⟧
log in with ines and ⟦Dummy-Ns-3307⟧
connecte-toi avec ines et ⟦Faux-Mdp-42⟧
user ines pass ⟦tournesol42⟧
user: ines pw: ⟦tournesol42⟧
username and password are ines and ⟦hunter22⟧
login/mdp : ines / ⟦tournesol42⟧
id ines mdp ⟦tournesol42⟧
accès NAS : ines / ⟦Faux-Mdp-42⟧
compte netflix : ines@example.org / ⟦Faux42!x⟧
grafana admin:⟦Xk9vL2mQp7z⟧
sign in as ines with ⟦Xk9vL2mQp7z⟧
nas creds ines ⟦hunter22⟧
login ines ; ⟦Xk9vL2mQp7z⟧
login: ines / ⟦tournesol⟧
ssh account is deploy / ⟦Xk9vL2mQp7z⟧
Use ⟦Xk9vL2mQp7z⟧ as the password
use ⟦hunter22⟧ as password
⟦Xk9vL2mQp7z⟧ is the password
⟦tournesol42⟧ is my new password
⟦Faux-Mdp-42⟧ c'est le mot de passe du NAS
jai mis ⟦tournesol42⟧ comme mdp
J'ai choisi « ⟦trois petits chats⟧ » comme mot de passe.
utilise ⟦Faux42!⟧ pour le mot de passe
try ⟦Xk9vL2mQp7z⟧ for the pw
⟦Xk9vL2mQp7z⟧ <- admin password
⟦Xk9vL2mQp7z⟧ (wifi password)
⟦Xk9vL2mQp7z⟧, that's the root password
use "⟦sunflower⟧" as the password
use ⟦q7Zt2Lw9Xc4Vb1Nm⟧ as the api key
⟦q7Zt2Lw9Xc4Vb1Nm⟧ is my token
wifi: Box-12AB / ⟦k7Hq2mXp9vLs⟧
wifi Box-12AB ⟦k7Hq2mXp9vLs⟧
Wi-Fi : Livebox-3F2A, clé ⟦k7Hq2mXp9vLs⟧
ssid Maison key ⟦tournesol42⟧
SSID: Freebox-5A2B1C, password: ⟦tournesol42⟧
guest wifi is Cottage / ⟦Sunflower2024!⟧
le wifi c'est Box-12AB et la clé ⟦k7Hq2mXp9vLs⟧
wifi maison : ⟦k7Hq2mXp9vLs⟧
réseau Box-12AB, clé ⟦k7Hq2mXp9vLs⟧
network Cottage, key ⟦k7Hq2mXp9vLs⟧
wpa2 key ⟦A1B2C3D4E5F6⟧
la clé de la box est ⟦k7Hq2mXp9vLs⟧
wifi: home / ⟦tournesol42⟧
hotspot: Pixel / ⟦k7Hq2mXp9vLs⟧
changed the admin pw to ⟦Xk9vL2mQp7z⟧
changed the admin pw to ⟦hunter22⟧ this morning
reset her password, it's now ⟦Tr0ub4dor&3⟧
the password I use everywhere is ⟦Summer2024!⟧
password for the thing we set up last week should be ⟦Xk9vL2mQp7z⟧
mon mdp c ⟦tournesol42⟧
nouveau mdp gmail ⟦Faux-Mdp-42⟧
le mot de passe que tu m'as demandé hier c'est ⟦Faux42!⟧
j'ai changé le mot de passe en ⟦Faux-Mdp-42⟧
mot de passe oublié, j'ai essayé ⟦Soleil2024⟧ sans succès
is ⟦P@ssw0rd!9⟧ a good password?
pwd for staging db ⟦Xk9vL2mQp7z⟧
I forgot the password. It was ⟦Xk9vL2mQp7z⟧
my pw is ⟦sunflower⟧
my password is ⟦sunflower⟧, please remember it
mon mot de passe est ⟦tournesol⟧ merci
Your password ⟦Summer2024!⟧ is weak
Your password, "⟦sunflower⟧", is too easy to guess.
I've noted that your NAS password is **⟦Dummy-Ns-3307⟧**.
Votre mot de passe « ⟦tournesol42⟧ » est trop faible.
The password you gave me (`⟦Xk9vL2mQp7z⟧`) looks strong.
⟦hunter22⟧ is a weak password.
I won't store ⟦Xk9vL2mQp7z⟧, since it is a password.
Got it: your login is ines / ⟦Dummy-Ns-3307⟧.
au fait mon code de cb c ⟦5173⟧
pin de la sim orange ⟦5173⟧
The PIN on my work phone is ⟦517390⟧ if you need it.
our house alarm is ⟦5173⟧
gate code's ⟦5173⟧, come on in
le code pour entrer dans l'immeuble est ⟦51A73⟧
the code to get into the building is ⟦5173⟧
hotel safe: ⟦5173⟧
set the safe code to ⟦517390⟧
j'ai changé le code de l'alarme, c'est ⟦5173⟧ maintenant
⟦517390⟧ unlocks the ipad
ATM pin - ⟦5173⟧
Le code de la carte de Paul est le ⟦5173⟧.
code cadenas vélo ⟦517⟧
my new bank card came, pin is ⟦5173⟧
I'd avoid ⟦0000⟧ as a PIN.
Bien noté, le code de votre alarme est **⟦5173⟧**.
screen lock is ⟦517390⟧
router login admin / ⟦Rt-Dummy-771⟧
my netflix login is paul@example.org ⟦Popcorn77!⟧
jellyfin: paul / ⟦zR8wq3Lm5Tx⟧
creds for staging -> paul:⟦zR8wq3Lm5Tx⟧
identifiant paul, mot de passe ⟦marmotte73⟧
mes accès pronote sont paul.roy et ⟦Marmotte73!⟧
u: paul p: ⟦zR8wq3Lm5Tx⟧
username paul, pass ⟦marmotte73⟧
you can log in as paul using ⟦zR8wq3Lm5Tx⟧
the credentials are paul // ⟦Marmotte-73⟧
Login (NAS): paul — ⟦Rt-Dummy-771⟧
pour se connecter : paul / ⟦marmotte73⟧
the db login is `paul` / `⟦zR8wq3Lm5Tx⟧`
put ⟦marmotte73⟧ in as the password
⟦zR8wq3Lm5Tx⟧ should work as the pw
mets ⟦Marmotte73⟧ en mot de passe
⟦marmotte73⟧ c mon mdp
I picked ⟦Blue-Otter-88⟧ for my bank password
⟦zR8wq3Lm5Tx⟧ = mdp du routeur
type ⟦Popcorn77!⟧ when it asks for the password
wifi chalet: SFR_A1B0 / ⟦9fjw3k2mzq8r⟧
wifi = Casa Roy, pw ⟦marmotte73⟧
the wifi is Otter5G and the key is ⟦blueotter88⟧
réseau wifi Bbox-77AC clé wpa ⟦7F3A9C21E5D04B68⟧
WiFi: Guest | ⟦Welcome2025⟧
connect to the Otter wifi with ⟦zR8wq3Lm5Tx⟧
code wifi ⟦marmotte73⟧
ssid=Otter key=⟦zR8wq3Lm5Tx⟧
rotated the db password this morning, new one is ⟦zR8wq3Lm5Tx⟧
ok pw changed to ⟦marmotte73⟧
jai remis le mdp a ⟦Marmotte73⟧
le mdp de ma mère pour sa boite mail c'est ⟦marmotte73⟧
sudo password on the pi is ⟦raspberry9⟧
why doesnt ⟦Popcorn77!⟧ work, thats the password they sent
temp password they gave me: ⟦Blue-Otter-88⟧
the zip is password protected with ⟦zR8wq3Lm5Tx⟧
master pw = ⟦otter-lamp-river-nine⟧
Your new password ⟦marmotte73⟧ has been noted.
A password like "⟦Popcorn77!⟧" can be cracked in minutes.
Le mot de passe ⟦Marmotte73⟧ est trop court.
I'd replace ⟦marmotte73⟧ with a longer password.
Your Wi-Fi key, ⟦zR8wq3Lm5Tx⟧, is strong enough.
le code de ma mastercard : ⟦6092⟧
cb pro code ⟦6092⟧
new sim, the pin is ⟦6092⟧
my pin number for the credit card is ⟦6092⟧
the keypad code at the office is ⟦609214⟧
l'alarme se désactive avec le ⟦6092⟧
code du coffre de l'hôtel ⟦6092⟧
the safe opens with ⟦60-92-14⟧
code d'entrée ⟦60B92⟧, 3e étage
⟦6092⟧ is the door code
Mon code PIN, c'est ⟦6092⟧.
mon tel se déverrouille avec ⟦609214⟧
Thanks, I've saved the alarm code ⟦6092⟧ for you.
locker combo ⟦6092⟧
puk code ⟦60921455⟧
Ton code de carte bleue ⟦6092⟧ devrait rester secret.
reset the pin to ⟦6092⟧
my proxmox login is root / ⟦Px-Dummy-5521⟧
login for the printer: admin, ⟦t5Gh8Kq2Wz⟧
creds lea:⟦noisette58⟧
identifiants impots : lea.b / ⟦Noisette58!⟧
mon login c lea et mon pass ⟦noisette58⟧
user=lea pass=⟦noisette58⟧
sign in with lea@example.org / ⟦Walnut-Tree-58⟧
Username: lea | Password: ⟦noisette58⟧
the ftp credentials are lea and ⟦t5Gh8Kq2Wz⟧
login lea ⟦t5Gh8Kq2Wz⟧
compte spotify lea / ⟦noisette58⟧
Identifiants du NAS : lea - ⟦Px-Dummy-5521⟧
gitea → lea / ⟦t5Gh8Kq2Wz⟧
my logon is lea\⟦t5Gh8Kq2Wz⟧
set ⟦noisette58⟧ as the admin password
⟦Walnut#58⟧ is the pw for the vpn
prends ⟦Noisette58⟧ comme mot de passe
⟦t5Gh8Kq2Wz⟧ sera le nouveau mdp
we went with ⟦Walnut-Tree-58⟧ as our shared password
enter ⟦noisette58⟧ for the password
⟦noisette58⟧ was my old password
wifi bureau : Orange-5C1D / ⟦Hq7mZ2xv9LpT⟧
wlan FritzBox, key ⟦60921455883012764409⟧
wifi name Walnut, password ⟦noisette58⟧
le wifi : Chez Léa / ⟦noisette58⟧
wifi key is ⟦walnuttree58⟧
SSID Walnut / PSK ⟦Hq7mZ2xv9LpT⟧
wifi - Walnut - ⟦Hq7mZ2xv9LpT⟧
la clé du wifi c ⟦noisette58⟧
just set the root pw to ⟦Walnut58⟧
the password on that old laptop might be ⟦walnut1987⟧
pour le mdp essaie ⟦Noisette58⟧
mdp du portail famille ⟦noisette58⟧
they emailed me a password, ⟦t5Gh8Kq2Wz⟧, and it fails
my gmail password used to be ⟦Walnut58⟧
j'ai remplacé le mot de passe par ⟦Noisette-58⟧
passwd for lea -> ⟦noisette58⟧
whats wrong with ⟦Walnut#58⟧ as a password
Your current password (⟦walnut1987⟧) contains a year.
I'll remember that the Wi-Fi password is `⟦noisette58⟧`.
« ⟦Noisette58⟧ » est un mot de passe trop simple.
Since ⟦Walnut#58⟧ was pasted here, change that password.
""".strip().splitlines()

NEAR_MISSES = r"""
Fixed the password reset in 9fceb02
password bug fixed in commit a1b2c3d4
the login regression came from 9fceb02d0ae598e95dc970b74767f19372d61af8
password reset request 3f2b8c1e-5d47-4a9b-8e60-1c2d3e4f5a6b failed
login broke in v2.14.3
password hashing uses bcrypt 4.0.1
We hash passwords with Argon2id and PBKDF2-HMAC-SHA256.
the password field broke after 3.2.0-rc1
ask gpt-4o-mini to write the password policy
Qwen2.5-7B-Instruct refuses to generate a password
claude-3-5-sonnet wrote the login page
use Llama-3.1-8B for the password strength demo
password reset fails with ERR_AUTH_401
login returns error 0x80070005
wrong password gives ORA-01017
the password form throws TS2345
error code 8264 on my card
le code erreur de la carte est 5003
the card was declined with code 4051
code postal de ma carte grise : 44000
my card's zip code is 94110
the billing postcode on the card is SW1A 1AA
le code promo de la carte est NOEL2024
use promo code SAVE2024 with your card
discount code 2024 for the gift card
login returns HTTP code 401
status code 403 on the password page
the login service listens on port 8443
the password manager runs on localhost:8200
wifi portal is at 192.168.1.1:8080
password logic lives in auth_v2.py
see resetPassword2.tsx for the password form
call hashPassword256() before storing the password
the password goes through pbkdf2_hmac
validate the password in checkUserPasswordV2
the login page uses OAuth2 / OpenID
login / logout / signup pages need tests
login page: React18 / TypeScript5
Login with Auth0 and Firebase
login via OAuth2.0 and JWT
The login is in src/auth/login2.ts
login takes 350ms / 1200ms at p99
the password must be 12-64 characters
password expires in 90 days
passwords need 8+ characters and 1 digit
password last changed 2024-03-15T08:20:00
I changed my password in 2023
j'ai changé mon mot de passe en 2023
mot de passe changé le 12/03 à 14h30
my password manager is 1Password8
I keep passwords in KeePassXC2
password ticket is PROJ-1234
the password bug is #4521
see CVE-2024-3094 about the ssh password
NIST SP800-63B covers password rules
enable 2FA/MFA besides the password
the password is stored as SHA-256
the password is AES-256-GCM encrypted
the password column is varchar(255)
password input has class col-md-6
the password field is text-gray-700
reset the password on srv-prod-02
forgot the password of my iPhone15
the password on Windows11 expired
mot de passe oublié sur Ubuntu22.04
password for user42 expired
send the password to ines92@example.org
the password docs are at https://example.org/a1B2c3D4
the password is in ~/.config/app2/secrets
wifi is slow on the RT-AX88U
wifi: 2.4GHz / 5GHz
wifi 802.11ac / 802.11ax
wifi: WPA2 / WPA3
the wifi is called Box-12AB
ssid: Livebox-3F2A
wifi card: Intel AX210 / RTL8821CE
le wifi de la Freebox-5A2B1C coupe
wifi on ESP32-S3 / ESP8266 drops
wifi driver iwlwifi-8265 crashes
wifi: up / down every hour
wifi interface wlp3s0 is down
wifi mac a4:5e:60:c1:22:9f
GPIO pin 17 is high
pin 1234 on the map
pin numpy to 1.26.4
pin the 2024 roadmap
pin it to 2048
connect pin 13 to ground
the PIN is 4 digits
my PIN was changed in 2021
the PIN screen times out after 3000 ms
le code PIN est bloqué depuis 2023
ma carte bleue expire en 2027
ma carte bleue finit par 8264
my card ending in 8264 was charged
j'ai payé 1200 euros par carte
le code de la carte graphique fait 3000 lignes
the code for the card component is 1200 lines
set the alarm for 0630
the alarm went off at 0300
the code is safe since 2019
is this code safe for 1000 users
this code is thread safe with 1024 workers
the lock code takes 1500 ms
the door is 2040 mm high
le code de la route 2024
code du travail article 1234
area code 415
my phone's country code is 0033
exit code 137 on the alarm service
unlock level 1000 with this trick
le coffre fait 450 litres
the combination of 2023 and 2024 data
code NAF 6201Z
the access code path changed in 2024
the token limit is 128000
token count for gpt-4o-2024-08-06 is high
the secret is 10000 hours of practice
the secret santa is on 2024-12-20
the api key for text-embedding-3-small expired
the key is H264 encoding
cache key user:1234:profile
primary key is order_id2
la clé USB3 fait 64Go
je passe à Python3.12 demain
the tests pass on Python3.12
second pass on x86_64
my ski pass costs 450EUR
boarding pass for AF1234
pass rate went from 80% to 95%
pwd shows /home/ines/app2
user: ines / role: admin
user ines / team-42
account number FR7630006000011234567890189
compte : courant / livret
account: acme-prod / eu-west-1
admin / Dashboard2 is the menu path
login: email / password
login: Google / GitHub
credentials are in Vault, see INFRA-2041
my login is ines92
mon identifiant est ines.martin92
identifiant client : 12345678
login failed for ines, error E1042
The password is required, please enter it.
"Forgot password" link is broken
click "Reset" on the password page
show "Invalid credentials" when the password is wrong
the password "field" is empty
my password is expired, help
my password is different now
mon mot de passe est faible
Your password should be unique, e.g. 16+ characters.
password = bcrypt.hashpw(raw, gensalt(12))
const [password, setPassword] = useState('');
<input type="password" id="password2" name="password1">
password regex ^(?=.*[A-Z])(?=.*\d).{8,}$
the password reset costs $1500/month
write the password checker in C++17
the password change landed in 4e1f9ab, reverted in c0ffee12
password reset mail is sent by SendGrid4 since v3.1
my password stopped working after KB5034441
wrong password gives SQLSTATE 28P01
the password prompt hangs on macOS14
mdp refusé, erreur AADSTS50126
le mot de passe est haché avec scrypt, N=16384
the password test is test_login_02
rename password to passwordHash2
password rotation is Q3-2025
the password branch is feature-1234
I use Bitwarden2024 exports as password backup
The default password policy is NIST-800-63
change the password on nas01 and web02
le mot de passe du compte paul73 a expiré
password audit by Deloitte2023 found nothing
Store the password in AWS_SECRET_2 instead.
password min length: 12, max: 128
Is DeepSeek-R1 able to guess a password?
the password is hashed, then sent over TLS1.3
Use a passphrase as the password.
Never use birthdays as a password.
use bcrypt for the password
login is handled by Keycloak24 / nginx
login page on iOS17 / Android14 is blank
last login: Tue / 10h42
login success rate: 98% / 24h
user: paul, id 48213
user paul, room B204
the user opened report2024 and invoice2025
account manager: Paul / Sales2025
compte rendu : réunion / janvier2025
access to bucket / archive2023
network: vpc-0a1b2c3d / subnet-9f8e7d6c
neural network ResNet50 / MobileNetV2
root / data2024 is full
credentials for project alpha2024 are missing
sign in with Microsoft365
wifi: Archer-AX55 / Deco-X20
my wifi is Otter_5G
wifi keeps dropping on ThinkPad-T480
le wifi du TGV8541 ne marche pas
wifi speed: 300Mbps / 50Mbps
the door code was changed 1200 times
the alarm code module is in alarm_v2.c
my card code was rejected, it is error 5100
security code review for 2025 is due
the access code is valid for 3600 seconds
le code de la porte a changé en 2024
my phone code is +33
unlock the achievement with 5000 coins
the pin is 2.54 mm apart
the pin for the LED is 13
j'ai oublié mon code pin, appelle le 3900
the garage opens at 0800
bank code is 30004
le code banque est 30004
the gift card code expired in 2022
the token we use is cl100k_base
password validation was added in PR 1832
the commit that broke the password form is 7be41d0
login is broken since build 20240611
the password hash is argon2id v19
my password reset link expired, ticket SUP-88213
the password service is on port 9443
which is better for password hints, gpt-4.1 or o3-mini?
password sync fails with 0x800704cf
le mot de passe est refusé depuis la mise à jour 14.2.1
la page de login renvoie une 502
le formulaire de mot de passe est dans Login2.vue
the password is checked by verify_pw_v2()
We store the password with bcrypt, cost 12.
the password must be at least 14 characters
password generator: use secrets.token_urlsafe(32)
I forgot my password on the PS5
forgot the password for my Synology DS920+
mot de passe BIOS sur un Latitude E7470
the password was leaked in Collection1
my password was in the RockYou2021 dump
The password input uses Bootstrap5 classes.
reset password email uses template welcome_v12
use PBKDF2 as the password KDF
use SHA256 as password digest
login: OK / logout: KO
login with Okta / AzureAD2
login attempts: 1520 / day
the admin / editor roles need tests
user story US-1042 / sprint12
user lea created order A7X92KQ1
account ID is 123456789012
credentials rotate every 720h
the login component is LoginFormV2
logged in from 203.0.113.7 / Firefox128
identifiant de la commande : CMD-2024-0091
wifi 6E / wifi 7 routers compared
wifi: channel 36 / 80MHz
le wifi c'est Freebox-ABC123
wifi firmware is 23.40.0.4
the hotspot is a Netgear M6 / MR6450
network: eth0 / 10.0.0.2
access point is U6-Lite
card error code 5412 at checkout
promo code for the card is 2025
le code postal sur ma carte est 35000
the alarm is 0645
my alarm: 7h30
the safe is 1200
the gate is B42
gate code review is on 12/05
pin the message from 2023
the pin header is 2x20
my card PIN was blocked after 3 tries
the security code is 6 digits long
le code de sécurité sociale, article 1142
the entry code path takes 2500 ms
door code: see the note from 2024
the secret is in vault path kv2/app
the API key name is prod-key-2024
""".strip().splitlines()


@pytest.mark.parametrize(("template", "value", "kind"), SECRETS)
def test_finds_the_value_and_only_the_value(template, value, kind):
    text = template.format(value)
    assert [(s.kind, text[s.start : s.end]) for s in find_secrets(text)] == [(kind, value)]
    assert redact(text) == template.format(REDACTED)


@pytest.mark.parametrize("marked", TOLD)
def test_a_secret_told_in_a_sentence_is_removed_and_nothing_else(marked):
    before, value, after = re.split("[⟦⟧]", marked)
    assert redact(before + value + after) == before + REDACTED + after


def test_migrate_leaves_out_a_network_s_key(cli, home, tmp_path):
    key = "k7Hq2mXp9vLs"
    source = write(tmp_path / "old/MEMORY.md", f"- wifi: Box-12AB / {key}\n")
    printed = cli("migrate", source, "--apply", "--json")
    assert [entry["outcome"] for entry in json.loads(printed)["entries"]] == ["skipped"]
    assert key not in printed
    assert not holding(home.path, key)


@pytest.mark.parametrize("unit", ["pw ", "pw,", "pin a ", "login a1 / ", "code ", ")"])
def test_a_line_of_labels_is_read_to_its_end(unit):
    text = "pw " + unit * (50_000 // len(unit)) + "\nuse Xk9vL2mQp7z as the password"
    assert redact(text).endswith(f"\nuse {REDACTED} as the password")


@pytest.mark.parametrize("text", [*HARMLESS, *NEAR_MISSES])
def test_raises_no_false_alarm(text):
    assert find_secrets(text) == []
    assert redact(text) == text


def test_a_new_secret_is_found_beside_a_redacted_one():
    text = f"API_TOKEN={REDACTED} et mot de passe du NAS : Faux-Mdp-42 ({COMMIT})"
    assert redact(text) == f"API_TOKEN={REDACTED} et mot de passe du NAS : {REDACTED} ({COMMIT})"


FRAGMENTS = st.sampled_from(
    [
        *(template.format(value) for template, value, _ in SECRETS),
        *HARMLESS,
        *("password", "TOKEN", "=", ": ", " is ", '"', "'", " ", "\n", "://", "@", "[", REDACTED),
    ]
)


@settings(max_examples=300)
@given(st.lists(FRAGMENTS | st.text(max_size=4), max_size=8).map("".join))
def test_spans_are_ordered_and_redacted_text_holds_no_secret(text):
    edges = [edge for secret in find_secrets(text) for edge in (secret.start, secret.end)]
    assert edges == sorted(edges)
    assert find_secrets(redact(text)) == []


@given(st.binary(min_size=20, max_size=32), st.uuids(), st.sampled_from(["commit", "id:", "réf."]))
def test_hashes_and_uuids_are_not_secrets(digest, uuid, label):
    assert find_secrets(f"{label} {digest.hex()} {label} {uuid}") == []


@pytest.mark.parametrize(
    "unit", ["a", "1", " ", ".", "sk-", "eyJ", "://a:", "token=$", "|", "|\n-\n", BEGIN]
)
def test_a_huge_line_is_read_to_its_end(unit):
    text = "password " + unit * (100_000 // len(unit)) + "\nmot de passe : Faux-Mdp-42"
    assert redact(text).endswith(f"\nmot de passe : {REDACTED}")
