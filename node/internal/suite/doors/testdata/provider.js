// npm's oidc-provider, with a page on which anyone signs in under any name. It listens on the socket that it inherits.

const { generateKeyPairSync } = require("node:crypto");
const { readFileSync } = require("node:fs");
const https = require("node:https");
const { Provider } = require("oidc-provider");

const { ISSUER = "", SECRET, FILES } = process.env;

/** @param {string[]} redirectURIs */
function startProvider(redirectURIs) {
  const provider = new Provider(ISSUER, {
    clients: ["moot", "payroll"].map((id) => ({ client_id: id, client_secret: SECRET, redirect_uris: redirectURIs })),
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["only for this test"] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
  });
  /** What is to be wrong with the next ID token, which the provider still signs. @type {{client?: string, expiresAt?: number}} */
  const fault = {};

  provider.use(async (ctx, next) => {
    if (ctx.path.startsWith("/interaction/")) {
      const accountId = String(ctx.query.name ?? "");
      if (!accountId) {
        ctx.body = "<!doctype html><form><label>Name <input name=name></label><button>Continue</button></form>";
        return;
      }
      const grant = new provider.Grant({ accountId, clientId: "moot" });
      grant.addOIDCScope("openid");
      return ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, { login: { accountId }, consent: { grantId: await grant.save() } }));
    }
    await next();
    const answer = /** @type {{id_token?: string} | undefined} */ (ctx.body);
    if (answer?.id_token && (fault.client || fault.expiresAt)) {
      const { sub, nonce } = JSON.parse(Buffer.from(answer.id_token.split(".")[1], "base64url").toString());
      const token = new provider.IdToken({}, { client: await provider.Client.find(fault.client ?? "moot") });
      token.set("sub", sub);
      token.set("nonce", nonce);
      answer.id_token = await token.issue({ use: "idtoken", expiresAt: fault.expiresAt });
      fault.client = fault.expiresAt = undefined;
    }
  });

  const tls = { key: readFileSync(FILES + "/key.pem"), cert: readFileSync(FILES + "/ca.pem") };
  const server = https.createServer(tls, provider.callback()).listen({ fd: 3 });
  return { fault, stop: () => server.close().closeAllConnections() };
}

module.exports = { startProvider };
