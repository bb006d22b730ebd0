"""The nouns that usually name a column, for the tables whose shape does not show a header."""

import re
import unicodedata
from functools import lru_cache

_NOUNS = """
    account action address age amount answer area article author balance brand budget category
    city class client code colour color comment company contact cost count country credit currency
    customer date day deadline debit definition department description detail discount domain due
    duration email employee end event expense fee field format function gender group host hostname
    hour id income invoice ip item key kind label language length level link location mail manager
    meaning method model month name note number option order owner parameter password path payment
    period person phone place port position price priority product project purpose qty quantity
    question rate rating reason ref reference region remark result revenue role room salary sales
    score service setting size sku source stage start state status step stock subject sum supplier
    surname tag task tax team term time title topic total translation type unit url user username
    value vat vendor version week weight word year zone
    device os server serveur system systeme
    adresse annee auteur categorie cle commentaire compte couleur cout debut delai depense
    designation duree echeance entreprise equipe etape etat facture fin fonction fournisseur groupe
    heure hote ht intitule jour langue libelle lien lieu marque modele mois montant mot nom nombre
    numero objet observation pays periode poids poste prenom priorite prix produit projet qte
    quantite rayon recette remarque remise reponse responsable resultat salle semaine societe solde
    statut sujet tache taille tarif taux tel telephone titre traduction ttc tva unite valeur ville
    anzahl bezeichnung betrag datum land menge ort preis stadt vorname wert
    apellido cantidad ciudad descripcion fecha importe nombre pais precio valor
    citta cognome data nome prezzo
"""
_KNOWN = frozenset(_NOUNS.split())
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MOST_WORDS = 4
_LONGEST = 60


@lru_cache(maxsize=4096)
def names_a_column(text: str) -> bool:
    """Whether a short text starts or ends with such a noun, as `Prix HT` and `unit_price` do."""
    if len(text) > _LONGEST or text[:1].isdigit() or "@" in text or "://" in text:
        return False
    bare = unicodedata.normalize("NFKD", text.partition("(")[0]).encode("ascii", "ignore").decode()
    words = [word.lower() for word in _WORD.findall(bare)]
    ends = words[:1] + words[-1:] if len(words) <= _MOST_WORDS else []
    return any(word in _KNOWN or word.removesuffix("s") in _KNOWN for word in ends)
