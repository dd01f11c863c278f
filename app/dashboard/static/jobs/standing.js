// Keeps a job's views true to what has become of it: another job may answer for its name, or it may be deleted.
import { get, jobPath, sleep } from "../base/api.js";
import { shortId } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { link } from "../base/router.js";
import { logOf } from "./names.js";

const POLL_MS = 4000;

export function Standing({ job }) {
  const { last } = useLoad((signal, publish) => watch(job, signal, publish), [job.id, job.status]);
  // The frame around the view shows this in its place.
  if (last?.isDeleted) throw Object.assign(new Error("The job has been deleted."), { status: 404 });
  const { serves, pinned } = last?.log ?? {};
  if (!serves || serves === job.id) return null;
  const standing = pinned ? "Not served" : job.catch_up ? "Not served as it is" : "Superseded";
  return html`
    <a class="badge" href=${link(jobPath(serves))}>${standing}: job ${shortId(serves)} answers for this name</a>
  `;
}

async function watch(job, signal, publish) {
  for (;;) {
    const { total } = await get("jobs", { params: { id: job.id }, signal });
    if (!total) return { isDeleted: true };
    if (job.name && job.status === "succeeded") publish({ log: await logOf(job.name, 1, signal).catch(() => null) });
    await sleep(POLL_MS, signal);
  }
}
