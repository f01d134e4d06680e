<script setup>
import { ref } from "vue";
import { fetchToken, settings } from "../token";

const accessToken = ref();
const status = ref("");
fetchToken().then((token) => (accessToken.value = token));
</script>

<template>
  <p id="status">{{ status }}</p>
  <!-- Without .prop, Vue would take onClose for an event listener. -->
  <headrace-embed
    :accessToken.prop="accessToken"
    :settings.prop="settings"
    :onTokenExpire.prop="fetchToken"
    :onPipelineCreate.prop="({ data }) => (status = `Created ${data.name}`)"
    :onClose.prop="() => (status = 'Closed')"
  />
</template>
