// oidc-provider, with a page that asks only for an account's name. It reads provider.json.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const settings = () => JSON.parse(readFileSync("provider.json", "utf8"));
const { issuer, host, port, client, keys, modules } = settings();
const { default: Provider } = await import(createRequire(modules).resolve("oidc-provider"));

const provider = new Provider(issuer, {
  clients: [client],
  jwks: { keys },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  claims: { email: ["email", "email_verified"], profile: ["name", "realm_access"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...settings().accounts[sub] }) }),
  renderError: (context, error) => (context.body = error),
});

async function interact(request, response) {
  const accountId = new URL(request.url, issuer).searchParams.get("account");
  if (!accountId) {
    response.setHeader("content-type", "text/html");
    return response.end('<form><input name="account" aria-label="Account"><button>Go</button></form>');
  }
  const grant = new provider.Grant({ accountId, clientId: client.client_id });
  grant.addOIDCScope("openid email profile");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const protocol = provider.callback();
createServer((request, response) =>
  (request.url.startsWith("/interaction/") ? interact : protocol)(request, response),
).listen(port, host);
