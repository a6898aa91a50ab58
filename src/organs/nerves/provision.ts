import { isDeepStrictEqual } from 'node:util';
import { DiscardPolicy, StorageType, type StreamConfig } from '@nats-io/jetstream';
import { errors, type NatsConnection } from '@nats-io/transport-node';
import { manage } from '../../platform/bus/streams.ts';
import { STREAMS, SUBJECTS } from '../../platform/bus/subjects.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';

const MB = 1 << 20;

type Layout = Partial<StreamConfig> & { name: string };

/** Bounded by size and not by age, so that nothing expires while a mesh is down. */
function layouts(maxStreamMb: number): Layout[] {
  const onDisk = { storage: StorageType.File, discard: DiscardPolicy.Old, max_bytes: maxStreamMb * MB };
  return [
    {
      ...onDisk,
      name: STREAMS.events,
      subjects: [SUBJECTS.event('>'), SUBJECTS.cursor('*'), SUBJECTS.part('events', '>')],
    },
    { ...onDisk, name: STREAMS.dead, subjects: [SUBJECTS.dead('*'), SUBJECTS.part('dead', '>')] },
    {
      name: STREAMS.heartbeats,
      subjects: [SUBJECTS.heartbeat('*')],
      storage: StorageType.Memory,
      max_bytes: MB,
    },
  ];
}

export interface Provision {
  maxStreamMb: number;
  replicas: number;
  /** The id of the main host's database, by which a worker knows that it has the same, even while that host is away. */
  description?: string;
}

/** Makes the streams that are missing, and gives the others their configured bound. */
export async function provideStreams(
  nats: NatsConnection,
  { maxStreamMb, replicas, description }: Provision,
): Promise<void> {
  try {
    const { streams } = await manage(nats);
    const found = await streams.list('autonomic.>').next();
    for (const layout of layouts(maxStreamMb)) {
      const existing = found.find(({ config }) => config.name === layout.name);
      // Copies that were added by hand stay.
      const num_replicas = Math.max(replicas, existing?.config.num_replicas ?? 1);
      const wanted = { max_bytes: layout.max_bytes, num_replicas, ...(description && { description }) };
      if (!existing) await streams.add({ ...layout, ...wanted });
      else if (!isDeepStrictEqual({ ...existing.config, ...wanted }, existing.config))
        await streams.update(layout.name, wanted);
    }
  } catch (error) {
    throw new AutonomicError('unavailable', `Cannot keep streams on NATS: ${messageOf(error)}`, {
      hint: 'The server needs JetStream, with room for twice [nerves] max_stream_mb.',
    });
  }
}

/** After a power cut a consumer may stand past the stream's end, and would skip what comes next. It starts anew. */
export async function resetStrayConsumers(nats: NatsConnection): Promise<void> {
  const { streams, consumers } = await manage(nats);
  const { last_seq } = (await streams.info(STREAMS.events)).state;
  for await (const { name, delivered } of consumers.list(STREAMS.events))
    if (delivered.stream_seq > last_seq) await consumers.delete(STREAMS.events, name);
}

/** Two meshes in one NATS account would answer each other's calls. */
export async function refuseSharing(nats: NatsConnection): Promise<void> {
  const isTaken = await nats.request(SUBJECTS.call('nerves.tail'), '{"limit":0}').then(
    () => true,
    (error) => !(error.cause instanceof errors.NoRespondersError),
  );
  if (!isTaken) return;
  throw new AutonomicError('unavailable', 'Another mesh is using this NATS account', {
    hint: 'Give each home an account or a server of its own. To make this host a worker of that mesh, set [body] worker.',
  });
}
