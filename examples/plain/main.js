import { fetchToken, settings } from "../token";

const status = document.getElementById("status");

Headrace.createPipeline(document.getElementById("importer"), {
  accessToken: await fetchToken(),
  settings,
  onTokenExpire: fetchToken,
  onPipelineCreate: ({ data }) => (status.textContent = `Created ${data.name}`),
  onClose: () => (status.textContent = "Closed"),
});
