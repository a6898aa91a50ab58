import { datadogOf, request } from '../../platform/datadog/api.ts';
import type { Host } from '../../platform/host.ts';
import type { Output } from '../../protocol/catalog.ts';
import { dashboard, MONITOR_TAG, MONITORS, SLO } from './core/datadog-board.ts';

type Id = string | number;
type Named = { id: Id; name?: string; title?: string };

const PAGE = 100;

/** Each is found by its name, so a second go updates what the first one made. */
export async function setUpDatadog(host: Host, signal?: AbortSignal): Promise<Output<'body.datadog'>> {
  const datadog = datadogOf(host.config().datadog, host.secrets, 'manage');
  const get = <Answer>(path: string): Promise<Answer> =>
    request<Answer>(datadog, 'GET', `/api/v1/${path}`, undefined, signal);
  const made: Output<'body.datadog'>['made'] = [];

  async function put(
    kind: 'dashboard' | 'monitor' | 'slo',
    name: string,
    body: object,
    known: readonly Named[],
  ): Promise<string> {
    const earlier = known.find((each) => (each.name ?? each.title) === name)?.id;
    const path = `/api/v1/${kind}${earlier === undefined ? '' : `/${encodeURIComponent(earlier)}`}`;
    const answer = await request<{ id?: Id; data?: Named[] }>(
      datadog,
      earlier === undefined ? 'POST' : 'PUT',
      path,
      body,
      signal,
    );
    const id = `${answer.id ?? answer.data?.[0]?.id}`;
    made.push({ kind, name, id, created: earlier === undefined });
    return id;
  }

  async function dashboards(start = 0): Promise<Named[]> {
    const page = (await get<{ dashboards: Named[] }>(`dashboard?start=${start}&count=${PAGE}`)).dashboards;
    return page.length < PAGE ? page : [...page, ...(await dashboards(start + PAGE))];
  }

  const tag = encodeURIComponent(MONITOR_TAG);
  const monitors = await get<Named[]>(`monitor?monitor_tags=${tag}`);
  for (const monitor of MONITORS) await put('monitor', monitor.name, monitor, monitors);
  const slo = await put('slo', SLO.name, SLO, (await get<{ data: Named[] }>(`slo?tags_query=${tag}`)).data);
  const board = dashboard(slo);
  const id = await put('dashboard', `${board.title}`, board, await dashboards());
  const { site } = host.config().datadog;
  return { made, url: `https://${site.split('.').length > 2 ? '' : 'app.'}${site}/dashboard/${id}` };
}
