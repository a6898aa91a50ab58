import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const unit = { name: 'unit', include: ['src/**/*.test.ts'], testTimeout: 30_000, isolate: false };
const system = { name: 'system', include: ['test/**/*.test.ts'], testTimeout: 120_000, hookTimeout: 120_000 };

// `autonomic review` runs this suite inside a sandbox, where the syscall filter forbids starting another.
const sandboxed = process.env.AUTONOMIC_SANDBOX !== undefined;
if (sandboxed) console.log('Sandboxes do not nest, so the system tests under test/ are left out here.');

/** Vitest starts with the largest files, and these are small and take minutes. Left to the end, they idle a core. */
class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): number =>
      Number(/(chaos|cluster|kills|contract)\.test/.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  // Most system tests wait on other processes, so there can be more workers than cores.
  test: {
    maxWorkers: availableParallelism() + 2,
    sequence: { sequencer: LongestFirst },
    projects: (sandboxed ? [unit] : [unit, system]).map((test) => ({ test })),
  },
});
