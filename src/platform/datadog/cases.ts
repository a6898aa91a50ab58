import type { Host } from '../host.ts';
import { datadogOf, request } from './api.ts';

type Case = { id: string; attributes: { key?: string; title: string } };

const LONGEST_TITLE = 200;

/** Gives the case's key. `mark` goes into its title, by which a case that `mayExist` is looked for first. */
export async function openCase(
  host: Host,
  { mark, title, description }: { mark: string; title: string; description: string },
  { mayExist, signal }: { mayExist: boolean; signal: AbortSignal },
): Promise<string> {
  const settings = host.latestConfig().datadog;
  const datadog = datadogOf(settings, host.secrets, 'manage');
  const keyOf = ({ id, attributes }: Case): string => attributes.key ?? id;
  if (mayExist) {
    const { data = [] } = await request<{ data?: Case[] }>(
      datadog,
      'GET',
      `/api/v2/cases?filter=${encodeURIComponent(mark)}`,
      undefined,
      signal,
    );
    const found = data.find(({ attributes }) => attributes.title.includes(mark));
    if (found) return keyOf(found);
  }
  const data = {
    type: 'case',
    attributes: {
      title: `[${mark}] ${title.replace(/\s+/g, ' ')}`.slice(0, LONGEST_TITLE).toWellFormed(),
      // Datadog reads Markdown and notifies whoever follows an @, and this text may quote a user.
      description: description.replaceAll('@', '@\u200b').replace(/^/gm, '    '),
      priority: 'P1',
      type_id: settings.case_type_id,
    },
    relationships: { project: { data: { type: 'project', id: settings.case_project_id } } },
  };
  return keyOf((await request<{ data: Case }>(datadog, 'POST', '/api/v2/cases', { data }, signal)).data);
}
