// A job as it changes, with its loss curve and, once it has succeeded, its metrics.
import { events, get, isUnfinished, jobPath, request, sleep } from "../base/api.js";
import { useLoad } from "../base/hooks.js";

const RECONNECT_MS = 1000;

/** Its `data` is `{ job, curve, metrics }`. */
export const useJob = (id) => useLoad((signal, publish) => id && follow(id, signal, publish), [id]);

async function follow(id, signal, publish) {
  // A running job tells only its latest loss, so until it ends the curve is what this page has seen.
  let curve = { steps: [], losses: [] };
  for (;;) {
    for await (const job of events(await request("GET", jobPath(id, "/events"), { signal }))) {
      if (job.status === "succeeded") {
        const metrics = await get(jobPath(id, "/metrics"), { signal });
        return { job, metrics, curve: { steps: metrics.loss.map((_, index) => index + 1), losses: metrics.loss } };
      }
      curve = extended(curve, job.progress);
      if (!isUnfinished(job)) return { job, curve };
      publish({ job, curve });
    }
    await sleep(RECONNECT_MS, signal);
  }
}

function extended({ steps, losses }, { step, loss }) {
  if (loss == null) return { steps, losses };
  const kept = d3.bisectLeft(steps, step); // a retry goes back to its checkpoint
  return { steps: [...steps.slice(0, kept), step], losses: [...losses.slice(0, kept), loss] };
}
