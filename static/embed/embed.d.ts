// Types for embed.js. Copy this file into your project.

declare namespace Headrace {
  type Page = "createPipeline" | "pipelineList" | "pipelineDetails" | "executionList" | "executionDetails" | "upload";

  interface Configuration {
    developerMode?: boolean;
    name?: string;
    tdmId?: string;
    inputConnectorId?: string;
    outputConnectorId?: string;
    guards?: { repeats?: boolean; shrinking?: boolean };
    errorConfig?: { errorThreshold: number } | { error_threshold: number };
    scheduleConfig?: {
      frequency: "HOURLY" | "DAILY" | "WEEKLY" | "MONTHLY";
      interval?: number;
      startsOn?: Date | string;
      endsOn?: Date | string;
      timezone?: string;
    };
  }

  /** Any CSS values. */
  type Theme = Partial<Record<"accent" | "onAccent" | "text" | "muted" | "page" | "surface" | "font" | "radius", string>>;

  interface Settings {
    /** English text -> yours. `{name}` in a key stands for a part that varies. */
    i18nOverrides?: Record<string, string>;
    language?: "en";
    /** By default true for `createPipeline`, and false for the other pages. */
    modal?: boolean;
    theme?: Theme;
    allowTdmCreation?: boolean;
    allowInputConnectorCreation?: boolean;
    allowOutputConnectorCreation?: boolean;
    runPipelineOnCreation?: boolean;
    /** 10,000 by default. Null turns preview mode off. */
    sampleSize?: number | null;
  }

  /** As `GET /v1/pipelines/{id}` gives it. */
  interface Pipeline {
    id: string;
    name: string;
    status: "draft" | "active" | "paused";
    inputConnectorId: string;
    [field: string]: unknown;
  }

  /** As `GET /v1/executions/{id}` gives it. */
  interface Execution {
    id: string;
    pipelineId: string;
    status: "queued" | "running" | "succeeded" | "needs_review" | "failed" | "cancelled";
    message: string;
    counts: Record<"rowsRead" | "rowsRejected" | "rowsDeduplicated" | "rowsFiltered" | "rowsLoaded" | "errorCells", number>;
    [field: string]: unknown;
  }

  interface Options {
    accessToken: string;
    templateId?: string;
    pipelineId?: string;
    executionId?: string;
    configuration?: Configuration;
    settings?: Settings;
    onPipelineCreate?: (event: { data: Pipeline }) => void;
    onClose?: () => void;
    onConnectorCreate?: (event: { reload: () => void; connectorType: "input" | "output" }) => void;
    onTdmCreate?: (event: { reload: () => void }) => void;
    onExecutionView?: (event: { data: Execution }) => void;
    onSuccessContinue?: (event: { data: Pipeline }) => void;
    /** Return a new token. The request that met the old one is then made again. */
    onTokenExpire?: () => string | Promise<string>;
  }

  interface Handle {
    setAccessToken(token: string): void;
    destroy(): void;
  }

  interface Element extends HTMLElement, Partial<Options> {
    page?: Page;
    /** Sets several of the other properties at once. */
    options?: Partial<Options>;
  }

  function createPipeline(element: globalThis.Element, options: Options): Handle;
  function pipelineList(element: globalThis.Element, options: Options): Handle;
  function pipelineDetails(element: globalThis.Element, options: Options & { pipelineId: string }): Handle;
  function executionList(element: globalThis.Element, options: Options): Handle;
  function executionDetails(element: globalThis.Element, options: Options & { executionId: string }): Handle;
  function upload(element: globalThis.Element, options: Options & { pipelineId: string }): Handle;
}

interface HTMLElementTagNameMap {
  "headrace-embed": Headrace.Element;
}
