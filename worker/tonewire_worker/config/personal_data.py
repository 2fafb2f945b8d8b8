"""Tells from a field's name whether it is about one person."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PERSON = "user|customer|consumer|client|author|reviewer|passenger|guest|buyer|member|account|contact|profile"
# Each is matched against the end of a path's words.
_PERSONAL = re.compile(
    r"(?:^| )(?:e ?mails?|mail|(?:tele|cell|mobile)?phones?(?: no| number)?|tel|mobile (?:no|number)|msisdn"
    r"|ip|ipv|address(?:es)?(?: line)?|addr|street|username|surname|nickname|birth(?: ?da(?:y|te))?"
    r"|dob|ssn|iban|(?:passport|credit card)(?: no| number)?|card (?:no|number)|token|password"
    r"|(?:post(?:al)?|zip) ?code|avatar(?: ur[il])?|(?:author|profile) (?:attribution )?photo(?: ur[il])?"
    rf"|(?:first|last|full|given|family|middle|screen|nick|{_PERSON}) ?name"
    rf"|(?:{_PERSON}) (?:attribution )?display name)$"
)
_PERSON_ALONE = re.compile(rf"(?:^| )(?:{_PERSON})$")
_IDENTIFIER = re.compile(
    rf"(?:^| )(?:(?:{_PERSON}|device|session|order|booking) ?(?:id|uuid|guid|no|number|ref|reference)"
    r"|session|order|booking)$"
)


def _words(path: str) -> str:
    return " ".join(_WORD.findall(path)).lower()


def is_personal(path: str) -> bool:
    """Whether the field is named like a person's name, contact details or credentials.

    >>> [is_personal(path) for path in ("author.email", "firstName", "reviewer", "user.country", "shop.name")]
    [True, True, True, False, False]
    >>> all(map(is_personal, ("consumer.displayName", "authorAttribution.photoUri", "postcode")))
    True
    """
    words = _words(path)
    # A `client` is as often a program as a person.
    return bool(_PERSONAL.search(words) or (_PERSON_ALONE.search(words) and not words.endswith("client")))


def identifies_someone(path: str) -> bool:
    """Also true of an id that can be traced to a person.

    >>> [identifies_someone(path) for path in ("user.id", "orderNumber", "customer_tier", "device.model")]
    [True, True, False, False]
    """
    return is_personal(path) or bool(_IDENTIFIER.search(_words(path)))
