import { rmSync, statSync, writeFileSync } from 'node:fs';

const RESERVE_BYTES = 2 << 20;

/** A file that only takes up space. When the disk fills it is given up, so that results in hand can be stored. */
export class Reserve {
  readonly #file: string;
  #spent = false;

  constructor(file: string) {
    this.#file = file;
  }

  /** On a disk too small for it, work goes on without. */
  fill(): boolean {
    if (statSync(this.#file, { throwIfNoEntry: false })?.size === RESERVE_BYTES) return true;
    try {
      writeFileSync(this.#file, Buffer.alloc(RESERVE_BYTES));
      return true;
    } catch {
      rmSync(this.#file, { force: true });
      return false;
    }
  }

  spend(): void {
    this.#spent = true;
    rmSync(this.#file, { force: true });
  }

  hasRoom(): boolean {
    if (this.#spent) this.#spent = !this.fill();
    return !this.#spent;
  }
}
