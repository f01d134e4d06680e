import "@angular/compiler";
import { CUSTOM_ELEMENTS_SCHEMA, Component, provideZonelessChangeDetection, signal } from "@angular/core";
import { bootstrapApplication } from "@angular/platform-browser";
import { fetchToken, settings } from "../token";

// Angular refuses to bind properties whose names start with "on", so the callbacks go in through `options`.
@Component({
  selector: "app-importer",
  schemas: [CUSTOM_ELEMENTS_SCHEMA],
  template: `
    <p id="status">{{ status() }}</p>
    <headrace-embed [accessToken]="accessToken()" [options]="options"></headrace-embed>
  `,
})
class Importer {
  accessToken = signal<string | undefined>(undefined);
  status = signal("");
  options: Partial<Headrace.Options> = {
    settings,
    onTokenExpire: fetchToken,
    onPipelineCreate: ({ data }) => this.status.set(`Created ${data.name}`),
    onClose: () => this.status.set("Closed"),
  };

  constructor() {
    fetchToken().then(this.accessToken.set);
  }
}

bootstrapApplication(Importer, { providers: [provideZonelessChangeDetection()] });
