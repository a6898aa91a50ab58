export const INVARIANTS = {
  kept: 'no acknowledged result is lost',
  once: 'no non-idempotent effect starts twice',
  approved: 'nothing passes an approval that was not given',
  budget: 'no budget is overspent',
  replay: 'replay equals the live run',
  ends: 'every run ends, or waits for a stated reason',
  sound: 'no worker throws by mistake',
};
