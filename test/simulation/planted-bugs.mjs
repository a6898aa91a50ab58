import { INVARIANTS } from './invariants.mjs';

const { kept, once, approved, budget, replay, ends } = INVARIANTS;

/** Mistakes that the simulation must catch. An `edit` is a file under src/, a text in it, and what takes its place. */
export const PLANTED_BUGS = {
  // A runner goes on although the store has refused its commit. It repeats steps, and tells of what is not stored.
  'fence-ignored': {
    breaks: [once, kept, replay],
    edit: [
      'organs/spine/runtime/runner.ts',
      /this\.#journal\.commit\(/g,
      '(async (commit) => (await this.#journal.commit(commit)) ?? (commit.create ? undefined : []))(',
    ],
  },
  // A step that was lost in a crash is run again, idempotent or not.
  'lost-step-repeated': {
    breaks: once,
    edit: ['organs/spine/core/engine/tasks.ts', 'if (isRepeatable ||', 'if (true ||'],
  },
  // `join: any` gets around a rejection.
  'veto-ignored': {
    breaks: approved,
    edit: ['organs/spine/core/engine/schedule.ts', 'if (vetoed)', 'if (false)'],
  },
  // The approval of one command of a prompt also covers its next.
  'approval-carried-over': {
    breaks: approved,
    edit: ['organs/spine/core/engine/apply.ts', 'failures: 0, approved: false }', 'failures: 0 }'],
  },
  // A reservation overlooks the calls that are under way.
  'holds-ignored': { breaks: budget, edit: ['organs/heart/core/afford.ts', ' + cap.held', ''] },
  // Whoever answers second is told that the answer counted. If that was a no, the run seems to pass it.
  'late-answer-acknowledged': {
    breaks: [kept, approved],
    edit: ['organs/spine/runs.ts', 'return this.#got(run, id)', 'return true'],
  },
  // The engine is given another time than the journal keeps.
  'time-not-recorded': {
    breaks: replay,
    edit: [
      'organs/spine/runtime/recorder.ts',
      'advance(this.run, fact, at)',
      'advance(this.run, fact, at + 1)',
    ],
  },
  // A runner lets go of a run without saying when its next deadline is.
  'deadline-forgotten': {
    breaks: ends,
    edit: ['organs/spine/runtime/runner.ts', 'this.#wakeAt()', 'undefined'],
  },
};
