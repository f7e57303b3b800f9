"""The names of time zones."""

import time
from functools import cache
from zoneinfo import ZoneInfoNotFoundError, available_timezones

from tzlocal import get_localzone_name

from app.errors import InvalidInput, SetupError
from app.formats.rows import excerpt


def zone_name(name: str) -> str:
    """The IANA spelling of a zone, given in any letter case."""
    try:
        return _zones()[name.strip().lower()]
    except KeyError:
        fault = f"{excerpt(name)} is not a time zone" if name else "`timezone` is required"
        raise InvalidInput(f"{fault}. Give an IANA name, such as Europe/Rome or UTC.") from None


@cache
def machine_zone() -> str:
    try:
        # A machine with no zone set, such as a container, runs on UTC.
        return zone_name(get_localzone_name() or time.tzname[time.daylight])
    except (InvalidInput, ZoneInfoNotFoundError, ValueError):
        raise SetupError(
            "This machine's time zone has no IANA name, and a new series needs one. "
            "Set METERCAST_TIMEZONE, such as Europe/Rome."
        ) from None


@cache
def _zones() -> dict[str, str]:
    # "localtime" would mean a different zone on each machine.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
