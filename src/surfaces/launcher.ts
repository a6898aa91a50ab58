import { accessSync, constants, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';
import type * as Main from './cli/main.ts';
import type * as Hook from './hooks/hook.ts';

// The `autonomic` command. An agent may start it for every shell command, so it skips what is slow in a start of
// Node: it is built as CommonJS, and runs one bundle from V8's cache of its bytecode. A hook has a smaller one.

const BLOCKS_THE_TOOL = 2;

/** The cache only saves time, so the command works where it cannot be read or written. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function load<Exports>(name: 'hook' | 'main', cache: string = name): Exports {
  const filename = `${__dirname}/${name}.cjs`;
  const cacheFile = `${__dirname}/${cache}-${process.version}-${process.arch}.cache`;
  const cachedData = attempt(() => readFileSync(cacheFile));
  // The build leaves only ASCII, which is quicker to read as Latin-1, and takes half the memory.
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
  // Made after the run, the cache holds every function that the run compiled.
  if (!cachedData || script.cachedDataRejected) {
    process.on('exit', () =>
      attempt(() => {
        accessSync(__dirname, constants.W_OK);
        writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData());
        renameSync(`${cacheFile}.${process.pid}`, cacheFile);
      }),
    );
  }
  const bundle = { exports: {} as Exports };
  script.runInThisContext()(bundle, require, filename);
  return bundle.exports;
}

const [command, editor = '-', ...rest] = process.argv.slice(2);
// An MCP server runs other parts of the bundle than a command does, so it has a cache of its own.
const isMcp = command === 'serve-mcp' || (command === 'brain' && editor === 'serve');
if (command === 'hook') {
  // Node's own exit code for a crash is 1, at which most editors run the command.
  process.on('uncaughtException', (error) => {
    process.exitCode = BLOCKS_THE_TOOL;
    console.error(`Autonomic could not check this command, so it is denied.\n${error}`);
  });
}
if (command === 'hook' && !editor.startsWith('-') && rest.length === 0) {
  const { hook } = load<typeof Hook>('hook');
  void hook(editor).then((code) => (process.exitCode = code));
} else void load<typeof Main>('main', isMcp ? 'mcp' : 'main').main(process.argv.slice(2));
