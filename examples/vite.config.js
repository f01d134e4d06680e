import vue from "@vitejs/plugin-vue";

const { HEADRACE_URL = "http://127.0.0.1:8000", HEADRACE_KEY, HEADRACE_CUSTOMER = "default" } = process.env;
const PORT = 5173;

// Your back end's part: it holds the key, and mints a token for whoever is logged in.
async function mintToken(request, response) {
  const minted = await fetch(`${HEADRACE_URL}/v1/embed-tokens`, {
    method: "POST",
    headers: { Authorization: `Bearer ${HEADRACE_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify({ externalId: HEADRACE_CUSTOMER, origin: `http://localhost:${PORT}`, user: "example" }),
  });
  response.writeHead(minted.status, { "Content-Type": "application/json" }).end(await minted.text());
}

export default {
  server: { port: PORT, strictPort: true, cors: false },
  plugins: [
    vue({ template: { compilerOptions: { isCustomElement: (tag) => tag === "headrace-embed" } } }),
    {
      name: "headrace",
      configureServer: (server) => void server.middlewares.use("/api/embed-token", (...call) => mintToken(...call).catch(call[2])),
      transformIndexHtml: () => [{ tag: "script", attrs: { src: `${HEADRACE_URL}/embed.js` } }],
    },
  ],
};
