"""The server's settings, read once from the environment."""

from pathlib import Path
from typing import Annotated

from platformdirs import user_cache_path
from pydantic import Field, SecretStr, StringConstraints, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from tenure.errors import SetupError
from tenure.runtime.neo4j_server import Endpoint

Size = Annotated[str, StringConstraints(pattern=r"^[1-9]\d*[kKmMgG]$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TENURE_", frozen=True)

    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=1, le=65535)
    cache: Path = Field(default_factory=lambda: user_cache_path("tenure", appauthor=False))
    embedder: str = "Xenova/all-MiniLM-L6-v2"
    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr | None = None
    neo4j_database: str = "neo4j"
    neo4j_heap: Size = "1g"
    neo4j_page_cache: Size = "512m"

    @field_validator("*", mode="before")
    @classmethod
    def _not_empty(cls, value: object) -> object:
        # A missing secret in a CI job must not quietly start a private store.
        if isinstance(value, str) and not value.strip():
            raise ValueError("it is set but empty")
        return value

    @classmethod
    def read(cls) -> "Settings":
        try:
            return cls()
        except ValidationError as invalid:
            error = invalid.errors()[0]
            reason = error["msg"].removeprefix("Value error, ")
            raise SetupError(f"TENURE_{str(error['loc'][0]).upper()}: {reason}. Correct it, or unset it.") from None

    @property
    def own_neo4j(self) -> Endpoint | None:
        """The user's own server, if they have named one."""
        if self.neo4j_uri is None:
            return None
        password = self.neo4j_password.get_secret_value() if self.neo4j_password else ""
        return Endpoint(self.neo4j_uri, self.neo4j_user, password, self.neo4j_database)
