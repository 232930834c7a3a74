"""Units in running text. Pint knows their sizes and dimensions; this says which words are units at all.

Pint would also read "a", "at", "in", "point" and "count" as units, so only the spellings here are put to it.
"""

import re
import threading
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain, product
from typing import TYPE_CHECKING, NamedTuple

from longdive.core.verification.unit_definitions import registry_of

if TYPE_CHECKING:
    from pint import UnitRegistry

TIME = "second"
DAY_SECONDS = 86400
YEAR_SECONDS = 365.25 * DAY_SECONDS

_CURRENCIES = {
    "usd": "$,us$,usd,dollar,us dollar,u.s. dollar,us-dollar,dólar,dólares,долларов,美元,ドル,달러",
    "cad": "$,c$,ca$,cad,dollar,canadian dollar,加元",
    "aud": "$,a$,au$,aud,dollar,australian dollar,澳元",
    "hkd": "$,hk$,hkd,dollar,hong kong dollar,港元",
    "eur": "€,eur,euro,евро,欧元,ユーロ,유로",
    "gbp": "£,gbp,pound,pounds sterling,英镑",
    "jpy": "¥,jpy,yen,日元,円",
    "cny": "¥,cny,rmb,yuan,元",
    "inr": "₹,inr,rs,rupee,卢比",
    "krw": "₩,krw,korean won,韩元,원",
    "rub": "₽,ruble,rouble,рублей,卢布",
    "chf": "chf,franc,swiss franc",
}
CURRENCIES = frozenset(_CURRENCIES)
# What Pint does not measure: the measure, the size and the spellings.
_OWN = [
    *((code, 1.0, names) for code, names in _CURRENCIES.items()),
    *((code, 0.01, "cent,¢") for code in ("usd", "cad", "aud", "eur")),
    ("gbp", 0.01, "pence"),
    ("%", 1.0, "%,percent,per cent,pct,prozent,pour cent,por ciento,por cento,процента,процентов"),
    ("%", 1.0, "percentage point,percentage-point,prozentpunkte,个百分点"),
    ("%", 0.01, "basis point,bps"),
    ("iu", 1.0, "iu,international unit"),
]
# Pint reads these as they are written, and their case matters.
_SYMBOLS = """nm µm mm cm m km ft yd mi ha pg ng µg mg g kg t Mt Gt lb oz µL mL dL L l gal ns µs ms s sec min h hr yr
    mph kph rpm Hz kHz MHz GHz mW W kW MW GW TW hp mWh Wh kWh MWh GWh TWh J kJ MJ GJ TJ PJ EJ kcal BTU Btu eV keV MeV
    GeV TeV mV V kV mA Ah mAh Pa hPa kPa MPa GPa mbar psi atm mmHg cmH2O pmol nmol µmol mmol mol nM µM mM kDa Gy mGy
    Sv mSv µSv kN kB MB GB TB PB KiB MiB GiB TiB kbit Mbit Gbit bps kbps Mbps Gbps ppm °C °F"""
_ANY_CASE = "km kg mL dL µL mph kHz MHz GHz kW MW GW kWh MWh GWh TWh mAh mmHg kB MB GB TB kbps Mbps Gbps"
_NAMES = """inch inches foot feet yard mile acre hectare tonne pound ounce gallon minute hour day week month year
    century centuries knot horsepower kelvin"""
_PREFIXED = "meter metre gram liter litre second watt joule volt hertz pascal byte bit"
_PREFIXES = ["", "nano", "micro", "milli", "centi", "deci", "kilo", "mega", "giga", "tera", "peta"]
# By Pint's name. A spelling that is listed twice has two readings.
_ALIASES = {
    "degC": "° c,ºc,degrees celsius,degree celsius,degrees c,degrees centigrade,celsius,grad celsius,摄氏度",
    "degF": "° f,ºf,degrees fahrenheit,degree fahrenheit,degrees f,fahrenheit,华氏度",
    "mmHg": "mm hg,millimetres of mercury,millimeters of mercury",
    "µg": "mcg,ug,微克",
    "mg": "毫克,мг",
    "g": "gramm,gramme,克",
    "kg": "kilo,kilogramm,公斤,千克,кг",
    "lb": "lbs",
    "foot_pound": "lb-ft,ft-lb,pound-feet,foot-pound",
    "ft**3": "cu.ft,cu. ft,cu ft",
    "L": "litern,litros,литров",
    "tonne": "ton,metric ton,metric tonne,tonnen,tonelada,тонн,吨",
    "short_ton": "ton,short ton",
    "Mt": "megatonne",
    "Gt": "gigatonne,gigaton",
    "mm": "毫米,мм",
    "cm": "厘米,см",
    "m": "metern,mètre,metros,метров,米",
    "km": "kilometern,kilomètre,kilómetro,quilômetro,公里,千米,км",
    "mile": "英里",
    "nautical_mile": "nautical mile",
    "light_year": "light year,light-year",
    "m**2": "sqm,quadratmeter,平方米",
    "km**2": "quadratkilometer,平方公里",
    "m**3": "kubikmeter,立方米",
    "acre": "英亩",
    "hectare": "hektar,公顷",
    "mL": "毫升",
    "oil_barrel": "barrel,bbl",
    "kcal": "calorie,kilocalorie",
    "kW": "千瓦",
    "MW": "兆瓦",
    "GW": "吉瓦",
    "kWh": "kilowattstunden,千瓦时",
    **{f"{p}watt_hour": f"{p}watt-hour,{p}watt hour" for p in ("", "kilo", "mega", "giga", "tera")},
    **{f"{p}byte": f"{p}byte" for p in ("kibi", "mebi", "gibi", "tebi")},
    "ppm": "parts per million",
    "ms": "毫秒",
    "second": "secs,sekunden,seconde,segundos,секунд,秒",
    "minute": "mins,minuten,minutos,минут,分钟",
    "hour": "hrs,stunden,heure,horas,часов,小时",
    "day": "tage,tagen,jour,días,dias,дней,天",
    "week": "wk,wochen,semaine,semanas,недель,周",
    "month": "monate,monaten,mois,meses,месяцев,个月",
    "year": "yrs,jahre,jahren,ans,años,anos,лет,年,周年",
}
_ONLY_BELOW = {"d": "day", "mo": "month", "y": "year", "annum": "year"}  # As in mg/d.
_POWERS = {"square": 2, "sq": 2, "sq.": 2, "cubic": 3}


class Unit(NamedTuple):
    """A value in it is `value * size + zero` of its measure. An `abridged` one leaves out a "per day"."""

    measure: str = ""
    size: float = 1
    zero: float = 0
    abridged: bool = False


class _Term(NamedTuple):
    """A unit before Pint is asked: its `own` measure, or else Pint's `name` for it."""

    name: str = "1"
    own: str = ""
    size: float = 1


def _spellings() -> dict[str, list[_Term]]:
    names = [*_NAMES.split(), *(prefix + name for prefix in _PREFIXES for name in _PREFIXED.split())]
    pairs = [(name.lower(), _Term(name)) for name in [*names, *_ANY_CASE.split()]]
    pairs += [(alias, _Term(name)) for name, aliases in _ALIASES.items() for alias in aliases.split(",")]
    pairs += [(alias, _Term(own=own, size=size)) for own, size, some in _OWN for alias in some.split(",")]
    found: dict[str, list[_Term]] = {}
    for spelling, term in pairs:
        found.setdefault(spelling.replace("µ", "μ"), []).append(term)
    return found


def any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


# Texts are in NFKC, where the micro sign is a Greek mu.
_BY_NAME = _spellings()
_BY_SYMBOL = {symbol.replace("µ", "μ"): [_Term(symbol)] for symbol in _SYMBOLS.split()}
_BY_NAME["decade"] = [_Term("year", size=10)]  # To Pint it is a ratio, and "Nm" a count of yarn.
_BY_SYMBOL["Nm"] = [_Term("newton * meter")]
_BY_SYMBOL["ppb"] = _BY_NAME["parts per billion"] = [_Term("ppm", size=1e-3)]
_BY_NAME["parts per trillion"] = [_Term("ppm", size=1e-6)]
_BY_SYMBOL["pp"] = [_Term(own="%")]
_BY_SYMBOL |= {"bps": [*_BY_NAME["bps"], _Term("bps")], "Mb": [_Term("Mbit")], "Gb": [_Term("Gbit")]}
_LETTER = "A-Za-zÀ-ÿА-яμ"
_END = rf"(?:(?<![{_LETTER}])|(?![{_LETTER}]|['’]s|-\d\d|\.[a-z]\.))"
_POWER = r"(?P<power>\^?[23](?![\d.,]?\d)|\^-[123])?"
_TERM = (
    rf"(?:(?P<shape>(?i:square|sq\.?|cubic))[ -])?"
    rf"(?:(?P<name>(?i:{any_of(_BY_NAME)}))(?:(?<=[a-z]{{3}})[sS])?{_END}"
    rf"|(?P<symbol>{any_of([*_BY_SYMBOL, *_ONLY_BELOW])}){_END}){_POWER}"
)
_JOINT = re.compile(
    r" ?/ ?|(?P<words>(?: of(?: [\w-]+){1,3}?)?[ -](?:per|pro|par|por|an?|each|every|for each|for every)[ -])"
    r"|(?P<product>[ ·⋅.])"
)
_NAMED = re.compile(rf"(?<![{_LETTER}$€£/'’])(?:[$€£¥₹%°]|[^\W\d])")
_EARLIER = re.compile(r" (?:ago|earlier|before|later|after)\b")  # "$5 a year ago" is no rate.
_PINT = threading.Lock()


def unit_at(text: str, start: int, currency: str = "") -> tuple[int, list[Unit]]:
    """Where the unit that starts here ends, and its readings. `currency` is what stood before the figure."""
    first = _term().match(text, start + text.startswith((" ", "-"), start))
    above = _terms(first) if first and first["symbol"] not in _ONLY_BELOW else []
    end = first.end() if first and above else start
    if currency and not any(term.own in CURRENCIES for term in above):
        above, end = _BY_NAME.get(currency.lower(), []), start
    below: list[list[_Term]] = []
    while above and (joint := _JOINT.match(text, end)) and (term := _term().match(text, joint.end())):
        is_inverse = (term["power"] or "").startswith("^-")
        under = [found for found in _terms(term) if not found.own]
        if not under or bool(joint["product"]) != is_inverse or above[0].own == "%":
            break
        if _EARLIER.match(text, term.end()):
            break
        below.append(under)
        end = term.end()
    return end, list(dict.fromkeys(unit for terms in product(above, *below) for unit in _units(terms)))


@lru_cache(maxsize=4096)
def units_in(label: str) -> tuple[Unit, ...]:
    """Those that a table's label names. A lone letter or a period counts only in brackets, or after "in"."""
    found, end = list[Unit](), 0
    for word in _NAMED.finditer(label):
        start = word.start()
        # After a figure it is that figure's, but a year has none: "2023 $ million".
        if start < end or re.search(r"(?<![-–\d])(?!(?:19|20)\d\d )\d+[ -]?$|\bper $", label[:start]):
            continue
        end, units = unit_at(label, start)
        is_set_off = re.search(r"(?:[(\[,;] ?|\bin )$", label[:start]) and not label[end : end + 2].strip(
            " )],;"
        )
        is_word = label[start:end].isalpha() and (end - start == 1 or any(u.measure == TIME for u in units))
        found += units if is_set_off or not is_word else []
    return tuple(dict.fromkeys(found))


def is_money(measure: str) -> bool:
    return measure[:3] in CURRENCIES


@cache
def _term() -> re.Pattern[str]:
    return re.compile(_TERM)


def _terms(match: re.Match[str]) -> list[_Term]:
    written = match["name"] or match["symbol"]
    found = _BY_SYMBOL.get(written) or _BY_NAME.get(written.lower())
    found = found or ([_Term(_ONLY_BELOW[written])] if written in _ONLY_BELOW else [])
    power = _POWERS.get((match["shape"] or "").lower()) or int((match["power"] or "1").lstrip("^-"))
    return [term._replace(name=f"({term.name})**{power}") if power > 1 else term for term in found]


@lru_cache(maxsize=4096)
def _units(terms: tuple[_Term, ...]) -> list[Unit]:
    """Of the first term divided by the others."""
    first, *below = terms
    if first.own and not below:
        return [Unit(first.own, first.size)]
    if first.name in ("degC", "degF", "°C", "°F", "kelvin") and not below:
        zero, one = (_in_root_units(value, first.name)[0] for value in (0, 1))
        return [Unit("kelvin", one - zero, zero), Unit("kelvin apart", one - zero)]
    size, root = _in_root_units(1, " / ".join(f"({term.name})" for term in terms))
    whole = Unit(f"{first.own} {root}".strip(), size * first.size)
    if below and (first.own or _units((below[-1],))[0].measure == TIME):
        return [whole, *(unit._replace(abridged=True) for unit in _units(terms[:-1]))]
    return [whole]


def _in_root_units(value: float, unit: str) -> tuple[float, str]:
    with _PINT:  # A registry fills its caches as it goes.
        root = _registry().Quantity(value, unit).to_root_units()
        return float(root.magnitude), str(root.units)


@cache
def _registry() -> "UnitRegistry[float]":
    terms = chain(*_BY_NAME.values(), *_BY_SYMBOL.values())
    return registry_of([*(term.name for term in terms), *_ONLY_BELOW.values()])
