import { createApp } from "vue";
import Importer from "./Importer.vue";

createApp(Importer).mount("#app");
