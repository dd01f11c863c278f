// A name's log, and the pins that hold a name to one job.
import { get, jobPath, request } from "../base/api.js";

const namePath = (name) => `names/${encodeURIComponent(name)}`;

export const pins = async (signal) => (await get("names", { params: { limit: 1000 }, signal })).names;
export const logOf = (name, limit, signal) => get(`${namePath(name)}/history`, { params: { limit }, signal });
export const pin = (name, job, options) => request("PUT", namePath(name), { body: { job: job.id, ...options } });
export const unpin = (name) => request("DELETE", namePath(name));

/** With the pins that it is known to have, which would keep it. */
export async function deleteJob(job, known) {
  for (const { name } of known.filter((one) => one.job === job.id)) await unpin(name);
  await request("DELETE", jobPath(job.id));
}
