import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  INVALID_PARAMS,
  inputRequired,
  inputResponse,
  ProtocolError,
  type Root,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { manifest } from '../../platform/files.ts';
import { newId } from '../../platform/ids.ts';
import type { Call } from '../../protocol/catalog.ts';
import { AutonomicError, errorDocument } from '../../protocol/errors.ts';
import type { JsonObject } from '../../protocol/json.ts';
import type { Caller } from '../../protocol/operation.ts';
import { suggest } from '../../protocol/suggest.ts';
import { resultText } from './bounds.ts';
import { listingOf } from './listing.ts';
import { Illustrated, type Tool } from './tool.ts';
import { type Offer, toolbox } from './toolbox.ts';
import { workspaceFor, workspacesOf } from './workspace.ts';

const ROOTS_MS = 5000;
const FOLDER_NAMES = ['current_working_directory', 'cwd'];

const ROUTING =
  "Call route_task with the user's message at the start of each turn, unless a hook has given you its briefing. Keep what is worth knowing in a later session with store_memory.";
const COMMANDS =
  'muscle_execute_bash runs a command guarded and sandboxed. Exit code 126 means that the guard refused: follow its advice, and do not run the command by other means.';
const NO_WORKSPACE =
  "This server was started in no project. Give the absolute path of the project's folder as current_working_directory, or cwd.";

export interface Service {
  offer: Offer;
  home: string;
  call: Call;
  /** The folder that the server was started in. */
  start: string | undefined;
  /** Whether a client may choose workspaces by its roots. */
  heedsRoots: boolean;
}

function foldersOf(roots: readonly Root[]): string[] {
  return roots.flatMap(({ uri }) =>
    /^file:\/\/(localhost)?\//.test(uri) ? resolve(fileURLToPath(uri)) : [],
  );
}

/** A client that is also given `structuredContent` may show its model both. */
function asResult(value: unknown, isError: boolean): CallToolResult {
  const { said, pictures } = value instanceof Illustrated ? value : { said: value, pictures: [] };
  const images = pictures.map((data) => ({ type: 'image', mimeType: 'image/png', data }) as const);
  return { content: [{ type: 'text', text: resultText(said) }, ...images], isError };
}

/** Some models give null for each argument that they leave out, and mix up the two names of the folder. */
function inputFor({ input: { shape } }: Tool, given: Record<string, unknown>): JsonObject {
  const stated = Object.entries(given).filter(([, value]) => value !== null);
  const own = FOLDER_NAMES.find((name) => name in shape && (given[name] ?? null) === null);
  const nameOf = (key: string): string => (own && FOLDER_NAMES.includes(key) ? own : key);
  return Object.fromEntries(stated.map(([key, value]) => [nameOf(key), value])) as JsonObject;
}

async function callTool(
  { home, call, start }: Service,
  tool: Tool,
  given: Record<string, unknown>,
  client: { name: string; roots: readonly Root[]; signal: AbortSignal },
): Promise<CallToolResult> {
  const input = inputFor(tool, given);
  const halt = new AbortController();
  const cancel = (): void => halt.abort(new AutonomicError('cancelled', 'The client cancelled the call'));
  client.signal.addEventListener('abort', cancel);
  if (client.signal.aborted) cancel();
  let workspaces: string[] | undefined;
  try {
    workspaces = workspacesOf(foldersOf(client.roots), start, home);
    const cwd = workspaceFor(workspaces, input, tool.effect, home);
    const caller: Caller = { kind: 'agent', name: client.name, via: 'mcp', cwd };
    const output = await tool.run(input, { call, caller, signal: halt.signal, id: newId() });
    return asResult(output, (output as { is_error?: boolean }).is_error === true);
  } catch (thrown) {
    const { error } = errorDocument(thrown);
    const isAdrift = workspaces?.length === 0 && !(input.current_working_directory ?? input.cwd);
    const hint = isAdrift && error.code === 'forbidden' ? NO_WORKSPACE : error.hint;
    // The message lists the problems already.
    return asResult({ error: { code: error.code, message: error.message, hint } }, true);
  } finally {
    client.signal.removeEventListener('abort', cancel);
  }
}

/** Gives what makes a server for one connection, or for one request over HTTP. */
export function serverFactory(service: Service): (connection: { era: 'legacy' | 'modern' }) => Server {
  const { offer, home, start, heedsRoots } = service;
  const tools = toolbox(offer);
  const identity = { name: offer === 'brain' ? 'agent-brain' : 'autonomic', version: manifest().version };
  const instructions = [
    ROUTING,
    ...(offer === 'brain' ? [] : [COMMANDS]),
    ...(workspacesOf([], start, home).length > 0 ? [] : [NO_WORKSPACE]),
  ].join('\n');

  return ({ era }) => {
    const server = new Server(identity, { capabilities: { tools: {} }, instructions });
    let known: Promise<Root[]> | undefined;

    /** `undefined` if the client has to be asked first, as the newer era does it: by the answer to its call. */
    async function rootsOf({ mcpReq }: ServerContext): Promise<readonly Root[] | undefined> {
      const declared = (mcpReq.envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
      const capabilities = (declared as JsonObject | undefined) ?? server.getClientCapabilities();
      if (!heedsRoots || !capabilities?.roots) return [];
      if (era === 'modern') {
        const response = inputResponse(mcpReq.inputResponses, 'roots');
        return response.kind === 'roots' ? response.roots : mcpReq.inputResponses && [];
      }
      known ??= server.listRoots(undefined, { timeout: ROOTS_MS }).then(
        ({ roots }) => roots,
        () => [],
      );
      return known;
    }

    server.setNotificationHandler('notifications/roots/list_changed', () => {
      known = undefined;
    });
    server.setRequestHandler('tools/list', ({ params }) => {
      if (params?.cursor !== undefined) throw new ProtocolError(INVALID_PARAMS, 'The list has only one page');
      return { tools: [...tools].flatMap(([name, tool]) => (tool.isListed ? listingOf(name, tool) : [])) };
    });
    server.setRequestHandler('tools/call', async ({ params }, context) => {
      const tool = tools.get(params.name);
      if (!tool) {
        const asked = params.name.slice(0, 128);
        const hint = suggest(asked, [...tools.keys()]);
        throw new ProtocolError(INVALID_PARAMS, `There is no tool ${asked}${hint ? `. ${hint}` : ''}`);
      }
      const roots = await rootsOf(context);
      if (!roots) return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
      const name = server.getClientVersion()?.name.slice(0, 100) ?? 'agent';
      return callTool(service, tool, params.arguments ?? {}, { name, roots, signal: context.mcpReq.signal });
    });
    return server;
  };
}
