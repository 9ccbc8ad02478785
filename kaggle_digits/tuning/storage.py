"""A study in Optuna's own database, SQLite or PostgreSQL."""

import re
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import util
from pathlib import Path

import optuna
import sqlalchemy
from optuna.exceptions import ExperimentalWarning, StorageInternalError

from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.study import STUDY_RECORD_KEY, StudyDefinition, StudyRecord
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.tuning.study_config import list_differences
from kaggle_digits.utils import files

STUDIES_DIRECTORY = "studies"
STUDY_NAME_PATTERN = re.compile(r"\w[\w .+=-]{0,59}")
MAX_MISSED_HEARTBEATS = 4
LOCK_TIMEOUT_SECONDS = 120
CONNECT_TIMEOUT_SECONDS = 10
ADVISORY_LOCK_ID = 0x6B64  # Arbitrary, but the same in all workers.
STORAGE_USAGE = "--storage takes postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE."


@contextmanager
def suppress_optuna_messages() -> Iterator[None]:
    """Hide Optuna's log below the error level, and its warnings about experimental features, within the block."""
    previous_verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(previous_verbosity)


class Database:
    """The database of a study. As a string, it omits the password.

    Args:
        location: The path of a SQLite file, or the URL that `--storage` gave.
    """

    def __init__(self, location: Path | str) -> None:
        if isinstance(location, Path):
            self._url = sqlalchemy.URL.create("sqlite", database=str(location.absolute()))
        else:
            self._url = _parse_url(location)
        self.sqlite_path = Path(self._url.database or "") if self._url.get_backend_name() == "sqlite" else None
        self.url_with_password = self._url.render_as_string(hide_password=False)

    def __str__(self) -> str:
        if self.sqlite_path:
            return str(self.sqlite_path)
        return self._url.difference_update_query(["password", "sslpassword"]).render_as_string(hide_password=True)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Turn a database error into a `DigitsError` that omits the password."""
        try:
            yield
        except (sqlalchemy.exc.SQLAlchemyError, sqlite3.Error, StorageInternalError) as error:
            cause: BaseException = error
            if isinstance(error, StorageInternalError) and error.__cause__:
                cause = error.__cause__
            driver_error = getattr(cause, "orig", cause)
            message = str(driver_error).strip().partition("\n")[0]
            for password in (self._url.password, self._url.query.get("password")):
                if password:
                    message = message.replace(str(password), "***")
            raise DigitsError(f"Cannot use the study's database, {self}: {message}") from None

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Keep other processes from creating the study or starting a trial. A killed process releases the lock."""
        if self.sqlite_path:
            with files.translate_write_errors(self.sqlite_path):
                self.sqlite_path.parent.mkdir(parents=True, exist_ok=True)
            lock_path = self.sqlite_path.with_name(f".{self.sqlite_path.name}.lock")
            with closing(sqlite3.connect(lock_path, timeout=LOCK_TIMEOUT_SECONDS)) as lock_connection:
                lock_connection.execute("BEGIN EXCLUSIVE")
                yield
        else:
            engine = sqlalchemy.create_engine(
                self._url, poolclass=sqlalchemy.NullPool, connect_args=self._get_connect_args()
            )
            with engine.connect() as connection:
                # Without this timeout, a machine that loses its network connection would hold the lock for hours.
                connection.execute(
                    sqlalchemy.text(f"SET LOCAL idle_in_transaction_session_timeout = '{LOCK_TIMEOUT_SECONDS}s'")
                )
                connection.execute(sqlalchemy.text(f"SELECT pg_advisory_xact_lock({ADVISORY_LOCK_ID})"))
                yield

    def open_storage(self, heartbeat_seconds: int | None = None) -> optuna.storages.RDBStorage:
        """Return Optuna's storage. With `heartbeat_seconds`, it records heartbeats and can detect stale trials."""
        return optuna.storages.RDBStorage(
            self.url_with_password,
            {"connect_args": self._get_connect_args(), "pool_pre_ping": self.sqlite_path is None},
            heartbeat_interval=heartbeat_seconds,
            grace_period=MAX_MISSED_HEARTBEATS * heartbeat_seconds if heartbeat_seconds else None,
        )

    def _get_connect_args(self) -> dict[str, int]:
        if self.sqlite_path:
            return {"timeout": LOCK_TIMEOUT_SECONDS}
        return {"connect_timeout": CONNECT_TIMEOUT_SECONDS}


def _parse_url(text: str) -> sqlalchemy.URL:
    """Return the URL in `text`. No error message quotes `text`, which may hold a password."""
    try:
        url = sqlalchemy.make_url(text)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise DigitsError(STORAGE_USAGE) from None
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(Path(url.database).absolute()))
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise DigitsError(STORAGE_USAGE)
    if text.count("@") > 1:  # The rest of such a password would be printed as the host.
        raise DigitsError(f"{STORAGE_USAGE} Write an @ in the password as %40.")
    if not util.find_spec("psycopg"):
        raise DigitsError('PostgreSQL needs psycopg. In the checkout, run `.venv/bin/pip install ".[postgres]"`.')
    return url.set(drivername="postgresql+psycopg")


def get_database_path(workspace: Workspace, study_name: str) -> Path:
    """Return the SQLite file of `study_name` in `workspace`, or raise if the name is invalid."""
    if not STUDY_NAME_PATTERN.fullmatch(study_name):
        raise DigitsError(
            f"A study's --name has up to 60 letters, digits, spaces and _ . + = -, but got {study_name!r}."
        )
    return workspace.root / STUDIES_DIRECTORY / f"{study_name}.db"


def create_or_load_study(
    database: Database, study_name: str, definition: StudyDefinition, data_digest: str
) -> tuple[optuna.Study, StudyDefinition]:
    """Create a study, or load it if it exists.

    Args:
        database: Where the study is stored.
        study_name: Its name in the database.
        definition: The definition to store, or to compare with the stored one.
        data_digest: The digest of the training dataset.

    Returns:
        The study and its stored definition, whose base recipe stays the same when a release changes the preset.

    Raises:
        DigitsError: If the study exists with another definition or other data.
    """
    metric_names = ["log_loss", "seconds"] if definition.objective == "pareto" else ["log_loss"]
    with database.acquire_lock():
        study = optuna.create_study(
            storage=database.open_storage(definition.heartbeat),
            study_name=study_name,
            directions=["minimize"] * len(metric_names),
            load_if_exists=True,
        )
        if STUDY_RECORD_KEY not in study.user_attrs:
            if study.trials:
                raise DigitsError(
                    f"The study {study_name} in {database} was created by another program. Use another --name."
                )
            study.set_metric_names(metric_names)
            study.set_user_attr(STUDY_RECORD_KEY, StudyRecord(definition=definition, data=data_digest).to_attribute())

    record = read_study_record(study)
    differences = list_differences(definition, record.definition)
    if record.data != data_digest:
        differences.append("data")
    if differences:
        raise DigitsError(
            f"The study {study_name} in {database} began with different {' and '.join(differences)}, so its trials "
            "could not be compared with these. Revert the change, or start another study with --name."
        )
    return study, record.definition


def read_study_record(study: optuna.Study) -> StudyRecord:
    """Return the definition and the data digest that `study` was created with.

    Raises:
        KeyError: If another program created the study.
    """
    return StudyRecord.from_attribute(study.user_attrs[STUDY_RECORD_KEY], f"The study {study.study_name}")
