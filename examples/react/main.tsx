import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { fetchToken, settings } from "../token";

function Importer() {
  const [element, setElement] = useState<HTMLDivElement | null>(null);
  const [accessToken, setAccessToken] = useState<string>();
  const [status, setStatus] = useState("");

  useEffect(() => void fetchToken().then(setAccessToken), []);
  useEffect(() => {
    if (!element || !accessToken) return;
    const wizard = Headrace.createPipeline(element, {
      accessToken,
      settings,
      onTokenExpire: fetchToken,
      onPipelineCreate: ({ data }) => setStatus(`Created ${data.name}`),
      onClose: () => setStatus("Closed"),
    });
    return wizard.destroy;
  }, [element, accessToken]);

  return (
    <>
      <p id="status">{status}</p>
      <div ref={setElement} />
    </>
  );
}

createRoot(document.getElementById("app")!).render(<Importer />);
