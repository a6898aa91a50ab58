import * as z from 'zod';
import { operation } from './operation.ts';

export const microvmOperations = {
  'muscle.image': operation({
    description: 'Prepare the root image of the firecracker sandbox',
    effect: 'write',
    operatorOnly: true,
    positional: ['archive'],
    input: () =>
      z.strictObject({
        archive: z.string().describe("A tar archive of a Linux system's files, as from docker export"),
      }),
    output: () => z.object({ path: z.string().describe('Where the image is: muscle.firecracker_rootfs') }),
  }),
};

/** Keys under `[muscle]` in config.toml. A relative path starts in Autonomic's home. */
export const microvmSettings = {
  firecracker_binary: z.string().default('/usr/local/bin/firecracker'),
  firecracker_kernel: z.string().default('data/vmlinux.bin'),
  firecracker_rootfs: z.string().default('data/muscle/rootfs.ext4'),
  firecracker_vcpus: z.int().min(1).max(32).default(2),
};
