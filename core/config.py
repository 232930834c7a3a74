"""Gathering settings from flags, the environment and files."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from urllib.parse import quote, unquote

from platformdirs import user_config_path

from longdive.core.decoding import decode_text
from longdive.core.endpoints import check_endpoints
from longdive.core.errors import UsageError
from longdive.core.setting_values import Given, is_trusted, quotable, suggest, validate
from longdive.core.settings import Deployment, Settings

FILE_NAME = "longdive.toml"
PREFIX = "LONGDIVE_"

_FIELDS = Settings.model_fields | Deployment.model_fields
_MAX_FILE_BYTES = 1_000_000
_SECRET_NAME = re.compile(r"(KEY|KEY_DATA|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s:/]*:)([^\s/]+)(?=@)|([?&]password=)([^\s&]+)")
# Local servers take placeholder keys such as "x" or "none"; blanking those would shred every message.
_MIN_SECRET_CHARS = 6
_WORD = re.compile(r"(?:[^\W\d_]|[ -]){1,11}")


def can_blank(secret: str, *, spare_words: bool = False) -> bool:
    return len(secret) >= _MIN_SECRET_CHARS and not (spare_words and _WORD.fullmatch(secret))


@dataclass(frozen=True)
class Config:
    """All that a process was told. Providers' keys are read from `environment`."""

    settings: Settings
    deployment: Deployment
    environment: Mapping[str, str] = field(repr=False)
    # The two parts of `settings`. A run that is resumed takes all of the second, and what changed in the first.
    ambient: Settings = field(default_factory=Settings)
    flags: Settings = field(default_factory=Settings)

    @property
    def database_url(self) -> str:
        if url := self.deployment.database_url:
            return url.get_secret_value()
        return f"sqlite:///{quote(str(self.deployment.home / 'longdive.db'))}"

    @property
    def memory_url(self) -> str:
        url = self.deployment.memory_url
        return url.get_secret_value() if url else self.database_url

    @property
    def team(self) -> bool:
        return bool(self.environment.get("TEMPORAL_ADDRESS"))

    @property
    def heartbeat_seconds(self) -> float:
        return self.deployment.heartbeat_seconds or (20 if self.team else 3)

    def redact(self, text: str, *, spare_words: bool = False) -> str:
        """`text` without the values of secret variables or passwords in URLs.

        `spare_words` is for what a run reads and writes, as opposed to logs and errors. It leaves a secret that
        may be an ordinary word, such as the password "postgres", except as the password in a URL.
        """
        secrets = _secrets(self.environment)
        urls = f"{self.database_url} {self.memory_url}"
        secrets |= {unquote(found[2] or found[4]) for found in _URL_PASSWORD.finditer(urls)}
        secrets = {secret for secret in secrets if can_blank(secret, spare_words=spare_words)}
        secrets |= {quote(secret, safe="", errors="replace") for secret in secrets}
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return _URL_PASSWORD.sub(r"\1\3***", text)


def load_config(
    *, file: Path | None = None, environment: Mapping[str, str] | None = None, **flags: object
) -> Config:
    """Flags beat the environment, then `.env`, then `file` or `./longdive.toml`, then the user's own file.

    A given `environment` stands in for both the process's environment and `.env`. Flags that are None are
    ignored.
    """
    dotenv, written = _read_dotenv(Path(".env")) if environment is None else ({}, {})
    environment = os.environ if environment is None else environment
    check_endpoints(dotenv, written, environment, _secrets(environment))
    own_file = user_config_path("longdive") / FILE_NAME
    if file is not None and not (file := Path(file)).is_file():
        raise UsageError(f"There is no settings file at {quotable(file)}.")

    given = _from_file(own_file)
    if file is not None:
        given |= _from_file(file)
    elif Path(FILE_NAME).resolve() != own_file.resolve():
        given |= _untrusted(_from_file(Path(FILE_NAME)), own_file)
    given |= _untrusted(_from_variables(dotenv, ".env"), own_file)
    given |= _from_variables(environment, "the environment")
    flagged = _from_flags(flags)
    ambient, given = given, given | flagged

    config = Config(
        _settings(given),
        validate(Deployment, {name: item for name, item in given.items() if name in Deployment.model_fields}),
        {name: value for name, value in {**dotenv, **environment}.items() if value.strip()},
        _overruled(ambient, flagged),
        _settings(flagged),
    )
    if config.team and not config.deployment.database_url:
        raise UsageError(
            "TEMPORAL_ADDRESS is set but LONGDIVE_DATABASE_URL is not. Set it to the database that the "
            "workers share, or unset TEMPORAL_ADDRESS to run on this machine."
        )
    return config


def with_settings(base: Settings, changes: Mapping[str, object]) -> Settings:
    """`base` with validated changes. As with flags, a None changes nothing."""
    given = _from_flags(changes)
    for name in given.keys() - Settings.model_fields.keys():
        raise UsageError(f"{given[name].label} belongs to a process, and cannot be set for one run.")
    return validate(Settings, given, {name: getattr(base, name) for name in base.model_fields_set})


def _secrets(variables: Mapping[str, str]) -> set[str]:
    values = {value.strip() for name, value in variables.items() if _SECRET_NAME.search(name)}
    return set(filter(can_blank, values))


def _settings(given: Mapping[str, Given]) -> Settings:
    return validate(Settings, {name: item for name, item in given.items() if name in Settings.model_fields})


def _overruled(ambient: Mapping[str, Given], flagged: Mapping[str, Given]) -> Settings:
    """A value that a flag overrules need not be valid."""
    try:
        return _settings(ambient)
    except UsageError:
        return _settings({name: item for name, item in ambient.items() if name not in flagged})


def _from_flags(flags: Mapping[str, object]) -> dict[str, Given]:
    _refuse_unknown(flags, "the arguments")
    return {
        name: Given(value, f"--{name.replace('_', '-')} (argument {name})")
        for name, value in flags.items()
        if value is not None
    }


def _from_variables(variables: Mapping[str, str], place: str) -> dict[str, Given]:
    names = {PREFIX + name.upper(): name for name in _FIELDS}
    given = {}
    for variable, value in variables.items():
        if variable.upper().startswith(PREFIX) and value.strip():
            if variable not in names:
                raise UsageError(
                    f"Unknown setting {quotable(variable)} in {place}. {suggest(variable, names)}"
                )
            given[names[variable]] = Given(value.strip(), f"{variable} in {place}")
    return given


def _from_file(path: Path) -> dict[str, Given]:
    try:
        table = tomllib.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    _refuse_unknown(table, str(path))
    return {name: Given(value, f"{name} in {path}") for name, value in table.items()}


def _refuse_unknown(values: Mapping[str, object], place: str) -> None:
    for name, value in values.items():
        if name not in _FIELDS:
            advice = suggest(name, _FIELDS)
            if isinstance(value, dict) and value.keys() & _FIELDS.keys():
                advice = "Settings stand at the top of the file, under no heading."
            raise UsageError(f"Unknown setting {quotable(name)} in {place}. {advice}")


def _untrusted(given: dict[str, Given], own_file: Path) -> dict[str, Given]:
    """Files in the working folder may have come with a download, so they cannot run programs or write elsewhere."""
    for name, item in given.items():
        if is_trusted(_FIELDS[name]):
            raise UsageError(
                f"{item.label} is refused, because a file in this folder may not be your own. "
                f"Move it to {own_file}, or set {PREFIX}{name.upper()} in your shell."
            )
        if name == "report_output" and isinstance(item.value, str) and not _is_in_this_folder(item.value):
            raise UsageError(
                f"{item.label} is refused, because it lies outside this folder, and a file in this folder "
                "may not be your own. Remove it there, and give the path with --report-output."
            )
    return given


def _is_in_this_folder(path: str) -> bool:
    try:
        return Path(path.strip()).expanduser().resolve().is_relative_to(Path.cwd().resolve())
    except (OSError, RuntimeError, ValueError):
        return False


def _read_dotenv(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Its variables with `${NAME}` filled in, and as they are written."""
    if not (text := _read(path)):
        return {}, {}
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    statements = []
    for binding in parse_stream(StringIO(text)):
        source = binding.original.string
        if not binding.error:
            statements.append(source)
        elif "=" in source:  # Other lines that cannot be parsed set nothing, and may be another tool's.
            line = binding.original.line + source[: -len(source.lstrip())].count("\n")
            raise UsageError(f"Line {line} of {path} cannot be read. Write NAME=value, and close any quotes.")

    def values(*, interpolate: bool) -> dict[str, str]:
        found = dotenv_values(stream=StringIO("".join(statements)), interpolate=interpolate)
        return {name: value or "" for name, value in found.items()}

    return values(interpolate=True), values(interpolate=False)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):  # `.env` is often a virtualenv.
        return ""
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > _MAX_FILE_BYTES:
        raise UsageError(f"{path} is over 1 MB, too large to be a settings file.")
    return decode_text(data)
