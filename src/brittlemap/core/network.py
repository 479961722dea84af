"""Every call that brittlemap makes to another computer, and the switch that stops them."""

import ipaddress
import os
from enum import Enum
from urllib.parse import urlsplit

from brittlemap.core.errors import UnavailableError

SWITCH = "BRITTLEMAP_OFFLINE"


class Call(Enum):
    """Whom it calls, and when."""

    DATA = "raw.githubusercontent.com", "a study's public data, or GSM8K's solutions, is not here"
    MODEL = "huggingface.co", "the local embedder is not here"
    DATASET = "huggingface.co", "you name a Hugging Face dataset"
    TUNING = "huggingface.co", "the repair experiment's model is not here"
    SERVER = "the base URL that you give, or else api.openai.com", "you name a served model"
    SCHEDULER = "the address that you give", "you name a Dask scheduler"


def stopped_by(call: Call, address: str = "") -> str | None:
    """The variable that forbids a call, if one does. Hugging Face's own stops every download.

    An `address` on this computer is never forbidden.
    """
    if address and is_local(address):
        return None
    names = [SWITCH] if call in (Call.SERVER, Call.SCHEDULER) else [SWITCH, "HF_HUB_OFFLINE"]
    off = ("", "0", "false", "no", "off")
    return next((name for name in names if os.environ.get(name, "").lower() not in off), None)


def allow(call: Call, wanted: str, address: str = "") -> None:
    """Ask before each call. `wanted` names what it is for, such as "the embedder X"."""
    if switch := stopped_by(call, address):
        raise UnavailableError(f"{wanted} needs the network, and {switch} is set.")


def is_local(address: str) -> bool:
    host = urlsplit(address if "//" in address else f"//{address}").hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
