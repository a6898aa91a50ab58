import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { realLocation } from '../../platform/files.ts';
import { expandTilde, homeFolder } from '../../platform/home.ts';
import { idFrom, isId, newId } from '../../platform/ids.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { Caller } from '../../protocol/operation.ts';
import { isWithin } from '../../protocol/paths.ts';

const LARGEST_FILE = 200 << 20;

/** A reader finds the whole file or none. A link in its place is replaced, and not followed. */
export function writeWhole(path: string, content: Buffer | string): string {
  const draft = `${path}.${newId()}`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, content, { flush: true, flag: 'wx' });
    renameSync(draft, path);
    return path;
  } catch (error) {
    if (existsSync(draft)) rmSync(draft);
    throw new AutonomicError('storage', `Cannot write ${path}: ${messageOf(error).split(',')[0]}`);
  }
}

/** The screenshots in a home, each named for its content, and the reports. */
export class Album {
  readonly #home: string;

  constructor(home: string) {
    this.#home = home;
  }

  folder(kind: 'images' | 'reports'): string {
    return join(this.#home, 'data', 'eyes', kind);
  }

  pathOf(image: string): string {
    return join(this.folder('images'), `${image}.png`);
  }

  idOf(png: Buffer): string {
    return idFrom(createHash('sha256').update(png).digest('hex'));
  }

  has(image: string): boolean {
    return isId(image) && existsSync(this.pathOf(image));
  }

  /** A file's age counts from when it was last kept. */
  keep(png: Buffer): string {
    const image = this.idOf(png);
    homeFolder(this.#home, 'data', 'eyes');
    if (this.has(image)) utimesSync(this.pathOf(image), new Date(), new Date());
    else writeWhole(this.pathOf(image), png);
    return image;
  }

  read(image: string): Buffer {
    if (this.has(image)) return readFileSync(this.pathOf(image));
    throw new AutonomicError('not_found', `There is no screenshot ${image}. It may have been pruned`);
  }

  /** By the id of a screenshot, or by the path of a file. */
  find(given: string, caller: Caller): Buffer {
    if (this.has(given)) return this.read(given);
    const path = this.locate(given, caller);
    const found = statSync(path, { throwIfNoEntry: false });
    if (!found) throw new AutonomicError('not_found', `There is no file or screenshot ${given}`);
    if (found.isFile() && found.size <= LARGEST_FILE) return readFileSync(path);
    const cause = found.isFile() ? `is over the limit of ${LARGEST_FILE >> 20} MiB` : 'is not a file';
    throw new AutonomicError('invalid_image', `${given} ${cause}`);
  }

  /** Where a caller may have a file of this kind written. An agent could otherwise replace a script or a setting. */
  target(given: string, ending: '.png' | '.html', caller: Caller): string {
    if (given.toLowerCase().endsWith(ending)) return this.locate(given, caller);
    throw new AutonomicError('invalid_input', `${given} must end in ${ending}`);
  }

  /** An agent stays in its workspace, and so cannot put another picture in a baseline's place. */
  locate(given: string, { kind, cwd }: Caller): string {
    const path = resolve(cwd, expandTilde(given));
    if (kind !== 'agent') return path;
    const real = realLocation(path);
    if (isWithin(real, realLocation(cwd)) && !isWithin(real, realLocation(dirname(this.folder('images')))))
      return real;
    throw new AutonomicError('forbidden', `An agent may not reach ${given}, which is outside its workspace`);
  }
}
