"""Units, held against the whole of Pint."""

from pint import UnitRegistry

from longdive.core.verification import units


def test_every_spelling_has_the_size_that_all_of_pints_definitions_give_it(monkeypatch):
    def readings():
        units._units.cache_clear()
        spellings = [*units._BY_NAME, *units._BY_SYMBOL, *(f"mg/{unit}" for unit in units._ONLY_BELOW)]
        return {spelling: units.unit_at(spelling, 0) for spelling in spellings}

    ours, whole = readings(), UnitRegistry()
    monkeypatch.setattr(units, "_registry", lambda: whole)

    assert ours == readings()
    assert ours["km"] == (2, [units.Unit("meter", 1000)])
