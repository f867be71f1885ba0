"""A learning platform whose LTI 1.3 messages are made and signed by `lti1p3platform`."""

from html import escape
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse
from joserfc.jwk import RSAKey
from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.message_launch import MessageLaunchAbstract
from lti1p3platform.oidc_login import OIDCLoginAbstract
from lti1p3platform.registration import Registration

from tests.support.process import free_port

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
LIS = "http://purl.imsglobal.org/vocab/lis/v2/"
INSTRUCTOR, LEARNER = [f"{LIS}membership#Instructor"], [f"{LIS}membership#Learner"]
ASSISTANT = [*INSTRUCTOR, f"{LIS}membership/Instructor#TeachingAssistant"]


class _Configuration(LTI1P3PlatformConfAbstract):
    def init_platform_config(self, registration):
        self._registration = registration

    def get_registration_by_params(self, **_):
        return self._registration


class _Login(OIDCLoginAbstract):
    def set_lti_message_hint(self, hint):
        self._lti_message_hint = hint

    def get_redirect(self, url):
        return url


class _Launch(MessageLaunchAbstract):
    def render_launch_form(self, launch_data):
        return launch_data


class Platform:
    """Serve its `app` on its `port`. As `localhost`, it is another site than 127.0.0.1."""

    def __init__(self, trustcast_url):
        self.port, key = free_port(), RSAKey.generate_key(2048)
        self.url = f"http://localhost:{self.port}"
        self.registration = (
            Registration()
            .set_iss(self.url)
            .set_client_id("tool")
            .set_deployment_id("1")
            .set_oidc_login_url(f"{trustcast_url}/lti/login")
            .set_launch_url(f"{trustcast_url}/lti/launch")
            .set_platform_public_key(key.as_pem(private=False).decode())
            .set_platform_private_key(key.as_pem(private=True).decode())
        )
        self.configuration = _Configuration(registration=self.registration)
        self.user = {}  # the arguments of `answer`, for whoever is at the browser
        self.app = FastAPI()
        self.app.get("/keys")(lambda: self.configuration.get_jwks())
        self.app.get("/course")(self._course_page)
        self.app.get("/auth")(self._authorize)

    @property
    def settings(self):
        urls = {"auth_url": f"{self.url}/auth", "keys_url": f"{self.url}/keys"}
        return {"issuer": self.url, "client_id": "tool", "deployments": ["1"], **urls}

    def initiation(self):
        """The address and the fields of a login initiation."""
        login = _Login(None, self.configuration)
        login.set_lti_message_hint(hint='{"cmid":7,"launchid":"a&b"}')
        address, _, query = login.initiate_login("hint").partition("?")
        return address, dict(parse_qsl(query))

    def answer(self, request_url, sub, roles, course="c1", lasts=300, claims=None, **more):
        """The address and the fields of the answer to an authentication request."""
        asked = dict(parse_qsl(urlsplit(request_url).query))
        hints = ("login_hint", "lti_message_hint", "client_id")
        assert [asked[name] for name in hints] == [self.initiation()[1][name] for name in hints]
        fixed = ("scope", "response_type", "response_mode", "prompt")
        assert [asked[name] for name in fixed] == ["openid", "id_token", "form_post", "none"]
        asked["nonce"] = more.pop("nonce", asked["nonce"])
        launch = _Launch(SimpleNamespace(get_data=asked), self.configuration)
        launch.set_user_data(sub, roles, more.get("name"), more.get("email"))
        launch.set_resource_link_claim("link")
        launch.set_launch_context_claim(course)
        launch.set_id_token_expiration(lasts)
        launch.set_extra_claims(claims or {})
        fields = launch.lti_launch()
        return fields.pop("launch_url"), fields

    def _course_page(self, target: str):
        """As Moodle does, it starts a launch with a form: in a frame, or in the window."""
        return HTMLResponse(f'<iframe name="frame"></iframe>{_form(*self.initiation(), target)}')

    def _authorize(self, request: Request):
        return HTMLResponse(_form(*self.answer(str(request.url), **self.user), "_self"))


def _form(address, fields, target):
    inputs = "".join(f'<input name="{n}" value="{escape(v)}" hidden>' for n, v in fields.items())
    form = f'<form method="post" action="{address}" target="{escape(target)}">{inputs}</form>'
    return f"{form}<script>document.forms[0].submit()</script>"
