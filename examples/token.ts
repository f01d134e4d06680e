export async function fetchToken(): Promise<string> {
  const response = await fetch("/api/embed-token", { method: "POST" });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).accessToken;
}

// With a template or a configuration, the customer would not need to create anything.
export const settings: Headrace.Settings = {
  modal: false,
  runPipelineOnCreation: true,
  allowInputConnectorCreation: true,
  allowOutputConnectorCreation: true,
  allowTdmCreation: true,
};
