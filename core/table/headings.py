"""Tells the heading of a list, such as "Vendor", from the names under it."""

import re
from collections.abc import Sequence

_KINDS = """
name id title label key item row entry entity thing subject topic term keyword question list url link website site
domain address company firm business organisation organization institution vendor supplier provider manufacturer
customer client competitor brand product service tool software library package framework database model project
ticker symbol stock fund bank country state region city town place location university school hospital person
people author employee candidate study trial paper article report document file reference publication book doi pmid
drug treatment intervention disease gene compound species language standard law case patent
namen firma firmen unternehmen anbieter hersteller lieferant produkt land stadt studie titel bezeichnung firmenname
nom entreprise société fournisseur produit pays ville étude titre
nombre empresa compañía proveedor producto país ciudad estudio título
nome azienda società fornitore prodotto paese città studio titolo fornecedor produto cidade estudo
naam bedrijf leverancier название имя компания страна
名称 名字 姓名 公司 公司名称 企业 产品 国家 供应商 名前 会社 会社名 企業名 製品 製品名 国名 이름 회사 회사명 제품 국가
"""
_WORDS = frozenset(_KINDS.split())
_LINKS = frozenset({"of", "de", "du", "del", "la", "l", "s"})


def is_heading(text: str, question: str = "", names: Sequence[str] = ()) -> bool:
    """By a word for a kind of thing, or by the question's "each …". `names` are all those of the list."""
    words = re.findall(r"[^\W_]+", text)
    if not words or not (stems := [_singular(word) for word in words if word.casefold() not in _LINKS]):
        return False
    if _WORDS.issuperset(stems) or stems[-1] == "name":
        return True
    # "Vector database" is one, but not "Oracle Database", nor "Framingham study" among other studies.
    is_alone = sum(stems[-1] in name.casefold() for name in names) <= 1
    if (
        stems[-1] in _WORDS
        and is_alone
        and (words[-1].islower() or words[-1] == "ID")
        and words[-2].isalpha()
    ):
        return True
    asked = " ".join(map(_singular, re.findall(r"[^\W_]+", question)))
    return any(f" {word} {' '.join(stems)} " in f" {asked} " for word in ("each", "every", "per", "these"))


def _singular(word: str) -> str:
    word = word.casefold()
    return word if word in _WORDS else re.sub("ies$", "y", word).removesuffix("s")
