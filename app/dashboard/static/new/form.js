// All that the user has entered for a new job. It lives here and not in the views, which come and go.
import { kept } from "../base/hooks.js";

const BLANK = {
  files: [],
  /** The names of the files that a reload took, until they are back. */
  awaited: [],
  /** What a file or a job last filled the form with. */
  filledWith: null,
  /** The form as it was before the user started over. */
  discarded: null,
  label: "",
  encoding: "",
  /** As in `drafting.js`. */
  drafting: null,
  isRead: false,
  name: null,
  target: null,
  predict: null,
  startFrom: "",
  /** Each is `{ spec, isGiven }`. One that a file or a job gave takes the place of the suggestions. */
  own: [],
  ticks: {},
  typed: "",
  /** As typed, since "0." is on its way to a number. */
  settings: {},
  /** What a job file has besides, to be sent as it is. */
  rest: {},
};

/** One form for files, and one for each job that is trained again. */
const forms = kept("stencil-job-forms", {}, (all) =>
  Object.fromEntries(Object.entries(all).map(([key, form]) => [key, withoutFiles(form)])),
);

const withoutFiles = (form) => ({
  ...form,
  files: [],
  awaited: [...form.files.map((file) => file.name), ...form.awaited],
  discarded: form.discarded && withoutFiles(form.discarded),
});

export function useForm(key) {
  const now = () => forms.get()[key] ?? BLANK;
  const put = (form) => forms.set({ ...forms.get(), [key]: form });
  forms.use();
  return {
    ...now(),
    now,
    isBlank: Object.keys(BLANK).every((field) => field === "discarded" || now()[field] === BLANK[field]),
    change: (changes) => put({ ...now(), ...changes }),
    reset: () => put(BLANK),
    startOver: () => put({ ...BLANK, discarded: { ...now(), discarded: null } }),
    undoStartOver: () => put(now().discarded),
    /** With those keys of a job that differ from the last one's, so that a mended copy of a file undoes no edit. */
    fill({ name, target, predict, metapaths, config, start_from: startFrom, graph_id: _, ...rest }) {
      const own = metapaths && [metapaths].flat().map((spec) => ({ spec, isGiven: true }));
      const given = { name, target, predict, startFrom, own };
      const before = now().filledWith ?? {};
      const isNew = (value, earlier) => value != null && JSON.stringify(value) !== JSON.stringify(earlier);
      const news = (values, earlier) =>
        Object.fromEntries(Object.entries(values ?? {}).filter(([field, value]) => isNew(value, earlier?.[field])));
      // A setting that the last one had, and this one lacks, goes.
      const isDropped = (setting) => setting in (before.config ?? {}) && config?.[setting] == null;
      const settings = Object.entries(now().settings).filter(([setting]) => !isDropped(setting));
      put({
        ...now(),
        ...news(given, before),
        ...(isNew(own, before.own) && { ticks: {} }),
        settings: { ...Object.fromEntries(settings), ...news(config, before.config) },
        rest,
        filledWith: { ...given, config },
      });
    },
  };
}
