import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { AutonomicError } from '../protocol/errors.ts';
import type { Caller } from '../protocol/operation.ts';
import { ancestorsOf, isWithin } from '../protocol/paths.ts';
import { hostedName, remoteIn } from '../protocol/remotes.ts';
import { expandTilde } from './home.ts';

export interface Project {
  /** Its git remote, as `host/owner/name`, which clones and moved folders share. Without one, `pathKey`. */
  key: string;
  /** The real path of its main checkout, which its worktrees share. */
  pathKey: string;
  /** The real path of the top of this checkout. */
  root: string;
}

const CHECKOUTS = ['.git', '.jj', '.hg', '.svn'];
const MANIFESTS = `package.json deno.json pyproject.toml setup.py Cargo.toml go.mod pom.xml build.gradle
  build.gradle.kts Gemfile composer.json mix.exs pubspec.yaml Package.swift`.split(/\s+/);

const real = (path: string): string => (existsSync(path) ? realpathSync.native(path) : resolve(path));
const holds = (folder: string, names: string[]): boolean =>
  names.some((name) => existsSync(join(folder, name)));
const textOf = (file: string): string =>
  existsSync(file) && statSync(file).isFile() ? readFileSync(file, 'utf8').trim() : '';

/** The folder and those above it. A repository of dotfiles must not make one project of all that a user has. */
function upwards(folder: string): string[] {
  const home = real(homedir());
  return [folder, ...ancestorsOf(folder).filter((above) => !isWithin(home, above))];
}

/** The git folder that all worktrees of a checkout share. In a worktree or submodule, `.git` points the way. */
function gitFolderOf(root: string): string {
  const own = resolve(root, /^gitdir: (.+)/.exec(textOf(join(root, '.git')))?.[1] ?? '.git');
  return real(resolve(own, textOf(join(own, 'commondir'))));
}

const checkoutOf = (gitFolder: string): string =>
  basename(gitFolder) === '.git' ? dirname(gitFolder) : gitFolder;

/** It reads git's files and starts no process, since every turn of an agent asks. */
export function projectOf(cwd: string): Project {
  const folder = real(cwd);
  const folders = upwards(folder);
  const root =
    folders.find((each) => holds(each, CHECKOUTS)) ??
    folders.find((each) => holds(each, MANIFESTS)) ??
    folder;
  const git = gitFolderOf(root);
  const pathKey = checkoutOf(git);
  const remote = remoteIn(textOf(join(git, 'config')));
  if (!remote) return { key: pathKey, pathKey, root };
  const key = hostedName(remote) ?? checkoutOf(real(resolve(pathKey, remote.replace('file://', ''))));
  return { key: key || pathKey, pathKey, root };
}

/** The packages of a project that a folder lies in, nearest first, by their paths from its root. */
export function packagesAround(cwd: string, { root }: Project): string[] {
  return upwards(real(cwd))
    .filter((folder) => folder === root || (isWithin(folder, root) && holds(folder, MANIFESTS)))
    .map((folder) => relative(root, folder) || '.');
}

/** The real path of the folder that a call is about. An agent's may not leave its workspace. */
export function folderOf(caller: Caller, given?: string): string {
  // A run's fresh workspace is made only once a command needs it.
  if (!given) return real(caller.cwd);
  const folder = real(resolve(caller.cwd, expandTilde(given)));
  const workspace = real(caller.cwd);
  if (caller.kind === 'agent' && !isWithin(folder, workspace)) {
    throw new AutonomicError('forbidden', `An agent may not reach ${given}, which is outside ${workspace}`, {
      hint: 'Give a current_working_directory in the workspace, or leave it out.',
    });
  }
  if (existsSync(folder) && statSync(folder).isDirectory()) return folder;
  throw new AutonomicError('invalid_input', `current_working_directory: there is no folder ${folder}`);
}
