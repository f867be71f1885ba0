"""OpenID providers: npm's certified `oidc-provider`, and a stand-in that can issue bad tokens."""

import json
import shutil
import subprocess
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from fastapi import FastAPI, HTTPException
from joserfc import jwt
from joserfc.jwk import ECKey, RSAKey

from tests.support.cache import installation
from tests.support.process import HOST, MissingProgramError, WebServer, find_program, free_port

SOURCE = Path(__file__).with_name("openid_provider")
CLIENT = {"client_id": "trustcast", "client_secret": "a secret: with +odd/ characters~"}


def installed():
    """The folder of its modules, which is made once in the user's cache."""
    npm = find_program("npm", install="Node 22")
    with installation("oidc-provider", SOURCE / "package-lock.json") as folder:
        if not (folder / "ready").exists():
            shutil.copytree(SOURCE, folder, dirs_exist_ok=True)
            command = [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise MissingProgramError(f"npm could not install it: {done.stderr[-300:]}")
            (folder / "ready").touch()
    return folder


class OpenIdProvider(WebServer):
    """Its name is `localhost`, which is another site than the 127.0.0.1 of Trustcast."""

    ready_path = "/.well-known/openid-configuration"

    def __init__(self, trustcast_url):
        self.node, modules = find_program("node", install="Node 22"), installed()
        super().__init__()
        self.issuer = f"http://localhost:{self.port}"
        client = CLIENT | {"redirect_uris": [f"{trustcast_url}/sign-in/openid/callback"]}
        self.settings = {"issuer": self.issuer, "host": HOST, "port": self.port, "client": client}
        self.set(modules=f"{modules}/", accounts={})
        self.new_key()

    def set(self, **settings):
        self.settings |= settings
        (self.folder / "provider.json").write_text(json.dumps(self.settings))

    def new_key(self):
        """It counts from the next start."""
        self.set(keys=[RSAKey.generate_key(2048, auto_kid=True).as_dict(private=True)])

    def command(self):
        return [self.node, SOURCE / "serve.mjs"]


class StandInProvider:
    """Answers with whatever `claims` and `user_info` hold. Serve its `app` on its `port`."""

    def __init__(self):
        self.port = free_port()
        self.issuer = f"http://{HOST}:{self.port}"
        self.key = self.signing_key = new_key()
        self.claims, self.user_info, self.key_fetches, self.down = {}, {}, 0, ()
        self.app = FastAPI()
        self.app.get("/.well-known/openid-configuration")(self._metadata)
        self.app.get("/keys")(self._keys)
        self.app.post("/token")(self._token)
        self.app.get("/userinfo")(self._user_info)

    def callback(self, authorization_url, claims):
        """Where the browser is sent back to, once this person has signed in."""
        asked, now = dict(parse_qsl(urlsplit(authorization_url).query)), int(time.time())
        usual = {"iss": self.issuer, "aud": asked["client_id"], "nonce": asked["nonce"]}
        stated = usual | {"iat": now, "exp": now + 300} | claims
        self.claims = {name: value for name, value in stated.items() if value is not None}
        return f"{asked['redirect_uri']}?code=code&state={asked['state']}"

    def _answer(self, endpoint, document):
        if endpoint in self.down:
            raise HTTPException(502)
        return document

    def _metadata(self):
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
        paths |= {"jwks_uri": "keys", "userinfo_endpoint": "userinfo"}
        endpoints = {name: f"{self.issuer}/{path}" for name, path in paths.items()}
        return self._answer("discovery", endpoints | {"issuer": self.issuer})

    def _keys(self):
        self.key_fetches += 1
        return self._answer("keys", {"keys": [self.key.as_dict(private=False)]})

    def _token(self):
        key = self.signing_key
        header = {"alg": "ES256" if key.key_type == "EC" else "HS256", "kid": key.kid}
        tokens = {"id_token": jwt.encode(header, self.claims, key), "access_token": "access"}
        return self._answer("token", tokens | {"token_type": "Bearer"})

    def _user_info(self):
        return self._answer("userinfo", {"sub": self.claims["sub"]} | self.user_info)


def new_key(kid=None):
    return ECKey.generate_key("P-256", {"kid": kid} if kid else None, auto_kid=True)
