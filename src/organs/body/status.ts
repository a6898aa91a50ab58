import {
  isAlive,
  isMeshUp,
  livingServe,
  type OrganRecord,
  readMeshRecord,
} from '../../platform/mesh-record.ts';
import { readPulse } from '../../platform/pulse.ts';
import { isConfigStale } from '../../platform/stale-config.ts';
import { ask, type SocketReply } from '../../platform/supervision.ts';
import type { MeshStatus, OrganStatus } from '../../protocol/body.ts';
import { ORGAN_NAMES } from '../../protocol/catalog.ts';
import { ON_EVERY_HOST } from '../../protocol/cluster.ts';

const ANSWER_MS = 2000;

function stateOf(
  organ: OrganRecord,
  answer: SocketReply | undefined,
  isSupervised: boolean,
): OrganStatus['state'] {
  if (answer && !answer.error) return 'healthy';
  if (isSupervised && organ.state !== 'healthy') return organ.state;
  if (!isAlive(organ.process)) return isSupervised ? 'restarting' : 'stopped';
  const code = answer?.error?.code;
  return code === 'starting' || code === 'stopping' ? code : answer ? 'unhealthy' : 'unresponsive';
}

/** Asks each process itself, so the answer is true whatever has become of body. */
export async function meshStatus(home: string): Promise<MeshStatus> {
  const record = isMeshUp(home) ? readMeshRecord(home) : undefined;
  const recorded: Record<string, OrganRecord> = {
    ...record?.organs,
    body: { process: record?.body, state: 'healthy', restarts: 0 },
  };
  const own = record?.worker ? ON_EVERY_HOST : ORGAN_NAMES;
  const names = ['body', ...own.filter((name) => name !== 'body').sort()];
  const answers = await Promise.all(
    names.map((name) =>
      isAlive(recorded[name]?.process)
        ? ask(home, name, 'GET /health', AbortSignal.timeout(ANSWER_MS))
        : undefined,
    ),
  );
  const isSupervised = answers[0] !== undefined;
  const organs = names.map((name, index): OrganStatus => {
    const organ = recorded[name] ?? { state: 'starting', restarts: 0 };
    const pid = isAlive(organ.process) ? organ.process.pid : null;
    const { latency_ms, silent_since, misses } = readPulse(home, name, pid) ?? {};
    const said = stateOf(organ, answers[index], isSupervised);
    const state = said === 'healthy' && misses ? 'unresponsive' : said;
    const error = state === 'unhealthy' ? answers[index]?.error : organ.last_error;
    const ping = silent_since ? { silent_since } : latency_ms !== undefined && { latency_ms };
    return {
      name,
      state,
      pid,
      restarts: organ.restarts,
      ...(ping && { ping }),
      ...(error && { last_error: error }),
    };
  });
  const isWhole = organs.every(({ state }) => state === 'healthy');
  return {
    state: !record ? 'stopped' : !isSupervised ? 'unsupervised' : isWhole ? 'healthy' : 'degraded',
    url: answers[0]?.url ?? null,
    organs,
    stale_config: record !== undefined && isConfigStale(home),
    serve: livingServe(home),
  };
}
