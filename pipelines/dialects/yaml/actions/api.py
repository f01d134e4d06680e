"""READ_API."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import Field, JsonValue, model_validator

from config.core.errors import Invalid
from pipelines.dialects.yaml.actions.base import Action, OneOrMore, actions
from pipelines.dialects.yaml.branch import Branch
from pipelines.dialects.yaml.filling import CREDENTIAL, has_secret
from pipelines.dialects.yaml.outline import Text, YamlOptions


class _Basic(YamlOptions):
    type: Literal["basic"]
    username: Text
    password: Text


class _FromEnv(YamlOptions):
    type: Literal["env"]
    header_template: dict[str, str] = Field(min_length=1)


class _FromScope(YamlOptions):
    type: Literal["secret_scope"]
    secret_scope: str
    header_template: dict[str, str] = Field(min_length=1)


class _Azure(YamlOptions):
    type: Literal["azure_oauth"]
    scope: str
    client_id: Text
    client_secret: Text
    tenant_id: Text


class _Pagination(YamlOptions):
    strategy: Literal["limit_offset", "page_based"]
    limit_field: str | None = None
    offset_field: str | None = None
    page_field: str | None = None
    next_page_field: str | None = None
    check_field: str | None = None
    max_page: int = -1
    pages_per_array_limit: int = Field(-1, description="Each page is always a row of its own.")
    preliminary_probe: bool = Field(False, description="Pages are asked for one after another.")

    @model_validator(mode="after")
    def _has_its_fields(self) -> Self:
        needed = ["page_field"] if self.strategy == "page_based" else ["limit_field", "offset_field"]
        if not all(getattr(self, name) for name in needed):
            raise ValueError(f"This strategy needs {' and '.join(needed)}.")
        return self

    def paging(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Takes its start values out of the parameters."""
        paging: dict[str, Any] = {"hasMorePath": self.next_page_field}
        if self.strategy == "page_based":
            return paging | {
                "type": "page",
                "parameter": self.page_field,
                "first": parameters.pop(self.page_field or "", 1),
            }
        size = parameters.pop(self.limit_field or "", None)
        paging |= {"sizeParameter": self.limit_field, "size": size} if size else {}
        return paging | {
            "type": "offset",
            "parameter": self.offset_field,
            "first": parameters.pop(self.offset_field or "", 0),
        }


@actions.register("READ_API")
class ReadApi(Action):
    fills_itself = ("auth", "default_headers", "headers", "params")

    base_url: str
    endpoint: str = ""
    method: Literal["GET", "POST", "get", "post"] = "GET"
    auth: Annotated[_Basic | _FromEnv | _FromScope | _Azure, Field(discriminator="type")] | None = None
    default_headers: dict[str, Text] | None = None
    headers: dict[str, Text] | None = None
    params: dict[str, OneOrMore[Text]] | None = None
    json_body: JsonValue = None
    data: dict[str, OneOrMore[Text]] | None = Field(None, description="The fields of a form.")
    key: str | None = None
    timeout: float = Field(30, gt=0, le=900, description="A stored connector has its own.")
    pagination: _Pagination | None = None
    max_retries: int | None = Field(None, ge=0, description="A stored connector has its own.")
    backoff_factor: float = Field(0, ge=0, description="Waits follow the server's Retry-After, or else double.")
    max_concurrent_requests: int = Field(8, ge=1, description="Pages are asked for one after another.")
    requests_from_context: bool = False

    def add_to(self, branch: Branch) -> None:
        if self.requests_from_context and self.endpoint:
            raise Invalid.at("endpoint", "With requests_from_context, each row gives its own.")
        for option in ("data", "json_body") if branch.filler.secrets is None else ():
            if isinstance(body := getattr(self, option), dict) and (
                name := next(filter(CREDENTIAL.fullmatch, body), None)
            ):
                raise Invalid.at(f"{option}.{name}", "This would be stored in clear. Let the connector sign in.")
        open_headers, secret_headers = self._parted(branch, "default_headers", "headers")
        open_parameters, secret_parameters = self._parted(branch, "params")
        secret_headers |= self._signing_headers(branch)
        secrets = [("header", *pair) for pair in secret_headers.items()] + [
            ("query", *pair) for pair in secret_parameters.items()
        ]
        ways = [
            *self._sign_in(branch),
            *({"type": "apiKey", "sendIn": how, "name": name, "key": key} for how, name, key in secrets),
        ]
        if len(ways) > 1:
            raise Invalid.at("auth", "A connector signs in with one header, parameter or password. This has several.")
        base = self.base_url.rstrip("/")
        config = {"baseUrl": base, "timeoutSeconds": self.timeout, "auth": next(iter(ways), None)}
        config |= {} if self.max_retries is None else {"retries": self.max_retries}
        is_whole = all(value is not None for way in ways for value in way.values())
        url = f"{base}/{self.endpoint.lstrip('/')}" if self.endpoint else base
        connector, endpoint = branch.places.api(url, config if is_whole else None, bool(ways), "base_url")
        request = {"endpoint": endpoint, "method": self.method.upper(), "headers": open_headers, "body": self.json_body}
        request |= {"form": self.data} if self.data else {}
        if pages := self.pagination:
            request |= {"paging": pages.paging(open_parameters), "recordsPath": pages.check_field or self.key}
            request |= {
                "recordsOptional": bool(pages.check_field),
                "mostPages": pages.max_page if pages.max_page > 0 else None,
            }
        checked = branch.places.request(connector, request | {"parameters": open_parameters, "wholePages": True}, "")
        asked = {"connector": connector.id, "request": checked}
        branch.add("ask_api", asked) if self.requests_from_context else branch.add("read", asked, [])
        branch.add("api_pages", {"key": self.key, "endpoint": self.endpoint})

    def _parted(self, branch: Branch, *options: str) -> tuple[dict[str, Any], dict[str, str | None]]:
        """What may be stored and shown, and the credentials."""
        plain, secret = {}, {}
        for option in options:
            for name, given in (getattr(self, option) or {}).items():
                value = given[0] if isinstance(given, list) and len(given) == 1 else given
                if has_secret(value) or CREDENTIAL.fullmatch(name):
                    secret[name] = branch.filler.credential(str(value), f"{option}.{name}")
                else:
                    plain[name] = branch.filler.filled(value, option, name)
        return plain, secret

    def _signing_headers(self, branch: Branch) -> dict[str, str | None]:
        if not isinstance(self.auth, _FromEnv | _FromScope):
            return {}
        scope = branch.filler.filled(getattr(self.auth, "secret_scope", "env"), "auth", "secret_scope")
        return {
            header: branch.filler.credential(f"{{{{{scope}:{key}}}}}", f"auth.header_template.{header}")
            for header, key in self.auth.header_template.items()
        }

    def _sign_in(self, branch: Branch) -> list[dict[str, Any]]:
        def value(name: str, is_secret: bool = False) -> str | None:
            text = getattr(self.auth, name)
            if is_secret or has_secret(text):
                return branch.filler.credential(text, f"auth.{name}")
            return str(branch.filler.filled(text, "auth", name))

        if isinstance(self.auth, _Basic):
            return [{"type": "basic", "user": value("username"), "password": value("password", is_secret=True)}]
        if not isinstance(self.auth, _Azure):
            return []
        tenant = value("tenant_id")
        address = tenant and f"https://login.microsoftonline.com/{quote(tenant, safe='')}/oauth2/v2.0/token"
        client = {"clientId": value("client_id"), "clientSecret": value("client_secret", is_secret=True)}
        return [{"type": "clientCredentials", "tokenUrl": address, "scope": value("scope"), "sendIn": "body", **client}]
