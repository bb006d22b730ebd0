"""Images to attach, and those that a model's server was sent."""

import re
from base64 import b64decode
from io import BytesIO

from PIL import Image

from tests.support.agents import sent


def image(colour="red", size=(64, 48), form="PNG", **options):
    Image.new("RGB", size, colour).save(data := BytesIO(), form, **options)
    return data.getvalue()


def shown(request):
    """In the form of any provider."""
    found = re.findall(r'(?:;base64,|"data": ")([\w+/=]+)', sent(request))
    return [Image.open(BytesIO(b64decode(encoded))) for encoded in found]
