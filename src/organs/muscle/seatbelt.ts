import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { HostProxy } from '../../platform/host-proxy.ts';
import { inherit } from '../../protocol/environment.ts';
import { messageOf } from '../../protocol/errors.ts';
import { privateCaches, proxied } from './core/environment.ts';
import { planLayout } from './core/layout.ts';
import { diagnose } from './core/refusals.ts';
import { fileRules } from './core/seatbelt.ts';
import { type Sandbox, unavailable } from './sandbox.ts';
import { surveyHost } from './survey.ts';

/** The package's own entry keeps one policy for the whole process, but each of our commands has its own. */
function loadRuntime(): Promise<
  typeof import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js')
> {
  return import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js').catch((error) => {
    throw unavailable(
      `On macOS the sandbox needs @anthropic-ai/sandbox-runtime: ${messageOf(error)}`,
      'Install Autonomic again, with its optional dependencies.',
    );
  });
}

async function startProxy(list: string[]): Promise<{ proxy: HostProxy; port: number }> {
  const proxy = new HostProxy(list);
  return { proxy, port: await proxy.listen() };
}

/** The default sandbox on macOS: a Seatbelt profile, which sandbox-runtime writes from our layout. */
export const seatbelt: Sandbox = async (job, host) => {
  const { wrapCommandWithSandboxMacOS } = await loadRuntime();
  const { network } = job;
  const survey = surveyHost(job, host);
  const layout = planLayout(survey);
  const { readConfig, writeConfig } = fileRules(layout, survey.guarded);
  const list = Array.isArray(network) ? network : [];
  const gate = list.length > 0 ? await startProxy(list) : undefined;
  const temporary = realpathSync(mkdtempSync(join(tmpdir(), 'autonomic-')));
  const line = wrapCommandWithSandboxMacOS({
    command: 'exec /bin/sh',
    binShell: '/bin/sh',
    readConfig,
    writeConfig: { ...writeConfig, allowOnly: [...writeConfig.allowOnly, temporary] },
    needsNetworkRestriction: network !== true,
    httpProxyPort: gate?.port,
    // There is only the host's loopback, so it opens only for a list that names all of it.
    allowLocalBinding: list.includes('localhost'),
    allowUnixSockets: [temporary],
  });
  const canWrite = (place: string): boolean => layout.get(join(homedir(), place)) === 'writable';
  return {
    launch: {
      wrapper: ['/bin/sh', '-c', `exec ${line}`],
      env: {
        ...inherit(process.env),
        TMPDIR: temporary,
        GOCACHE: join(temporary, 'go-build'),
        ...privateCaches(temporary, network !== false, canWrite),
        ...(gate && proxied(gate.port, [])),
        ...job.env,
        AUTONOMIC_SANDBOX: 'seccomp',
      },
    },
    remedy: () => 'It needs /usr/bin/sandbox-exec, and cannot start inside another sandbox.',
    afterwards() {
      gate?.proxy.close();
      rmSync(temporary, { recursive: true, force: true });
    },
    refusals: (evidence) => [
      ...(gate?.proxy.refusals() ?? []),
      ...diagnose(evidence, {
        job,
        layout,
        user: homedir(),
        rulings: [],
        refusedWrite: /not permitted|EPERM/i,
      }),
    ],
  };
};
