import hmac

from pydantic import Field, SecretStr, field_validator

from config.core.options import Options
from connectors.kinds.base import Kind, kinds

SHORTEST_SECRET = 20


class PushConfig(Options):
    secret: SecretStr | None = Field(
        None, title="Secret", description="The sender gives it as a bearer token. Without one, every push is refused."
    )

    @field_validator("secret")
    @classmethod
    def _hard_to_guess(cls, secret: SecretStr | None) -> SecretStr | None:
        text = secret.get_secret_value() if secret else ""
        if text and (len(text) < SHORTEST_SECRET or not all("!" <= character <= "~" for character in text)):
            raise ValueError(f"Use at least {SHORTEST_SECRET} ASCII letters, digits or signs, and no space.")
        return secret


@kinds.register("push")
class Push(Kind[PushConfig]):
    label = "Push"
    description = "Another system sends a file or JSON to an address of this connector, with a secret of its own."
    directions = ("input",)
    config_model = PushConfig

    def accepts(self, secret: str) -> bool:
        own = self.config.secret.get_secret_value() if self.config.secret else ""
        return bool(own) and hmac.compare_digest(own.encode(), secret.encode(errors="replace"))
