import * as z from 'zod';
import { MOST_USD } from '../../../../protocol/budgets.ts';
import { eventId } from '../../../../protocol/events.ts';
import { OPERATING_MODES } from '../../../../protocol/homeostasis.ts';
import { isObject, type JsonObject } from '../../../../protocol/json.ts';
import { suggest } from '../../../../protocol/suggest.ts';
import { LAST_MS } from '../../../../protocol/time.ts';
import { type Checked, check, type Path } from '../../../../protocol/validation.ts';
import { toNanos } from '../money.ts';
import { type Event, type Fact, keyOf, STRATEGY_COUNTERS } from './fold.ts';

// Events as agents send them: ours, with a `kind`, and those of the original controller, with a `type`.
// Fields that are not named here are left unread. `balance_after` is among them on purpose.

type Form = z.ZodType<Fact[]>;

function form<Shape extends z.ZodRawShape>(
  shape: Shape,
  read: (fields: z.output<z.ZodObject<Shape>>) => Fact[],
): Form {
  return z.object(shape).transform(read);
}
const just = (...facts: Fact[]): Form => form({}, () => facts);

const upTo = (most: number): z.ZodNumber =>
  z.number().min(0, 'must not be negative').max(most, `must be at most ${most}`);
const whole = (most: number): z.ZodNumber => upTo(most).int();
const tokens = whole(1e10);
const score = upTo(1);
const name = z.string().max(200);
const mode = z.enum(OPERATING_MODES);
const STRATEGY_EVENTS = Object.keys(STRATEGY_COUNTERS) as (keyof typeof STRATEGY_COUNTERS)[];

const KINDS = new Map<string, Form>(
  Object.entries({
    credited: form({ usd: upTo(MOST_USD) }, ({ usd }) => [{ kind: 'credited', nanos: toNanos(usd) }]),
    spent: form({ usd: upTo(MOST_USD) }, ({ usd }) => [{ kind: 'spent', nanos: toNanos(usd) }]),
    succeeded: just({ kind: 'succeeded' }),
    failed: just({ kind: 'failed' }),
    turn: just({ kind: 'turn' }),
    context: form({ used: upTo(1e10), limit: upTo(1e10).positive('must be above 0') }, (reading) => [
      { kind: 'context', ...reading },
    ]),
    strategy: form({ event: z.enum(STRATEGY_EVENTS).default('decision_logged') }, ({ event }) => [
      { kind: 'strategy', event },
    ]),
  }),
);

/** These events name no model, so their tokens have the original's one price: $3 and $15 for a million. */
const NANOS_PER_TOKEN = { input: 3000, output: 15_000 };

const usage = form(
  { prompt_tokens: tokens, completion_tokens: tokens, total_tokens: tokens.optional() },
  ({ prompt_tokens: input, completion_tokens: output, total_tokens: tokens = input + output }) => [
    { kind: 'spent', nanos: input * NANOS_PER_TOKEN.input + output * NANOS_PER_TOKEN.output, tokens },
    { kind: 'context_grew', tokens },
  ],
).nullish();
const message = form({ token_usage: usage }, ({ token_usage }) => token_usage ?? []);
const budget = z.object({ tokens_remaining: tokens });
const searched = just({ kind: 'counted', counter: 'knowledge_search_count' });
const knowledge = form({ health_score: score.optional(), note_count: tokens.optional() }, (fields) => [
  { kind: 'knowledge', health: fields.health_score, notes: fields.note_count },
]);

const TYPES = new Map<string, Form>(
  Object.entries({
    RunFinished: form({ usage }, ({ usage }) => [
      ...(usage ?? []),
      { kind: 'run_ended', hasFailed: false },
      { kind: 'turn' },
    ]),
    RunErrored: just({ kind: 'run_ended', hasFailed: true }),
    ToolCallCompleted: form({ status: z.string() }, ({ status }) => [
      { kind: status.toLowerCase() === 'ok' ? 'succeeded' : 'failed' },
    ]),
    ToolCallFailed: just({ kind: 'failed' }),
    Message: message,
    AssistantMessageCommitted: message,
    StateEstimated: form(
      { state: z.object({ context_pressure: score, budget }), mode },
      ({ state, mode }) => [
        { kind: 'tokens_left', tokens: state.budget.tokens_remaining, pressure: state.context_pressure },
        { kind: 'operating', mode },
      ],
    ),
    BudgetUpdated: form({ budget }, ({ budget }) => [
      { kind: 'tokens_left', tokens: budget.tokens_remaining },
    ]),
    ModeChanged: form({ to: mode }, ({ to }) => [{ kind: 'operating', mode: to }]),
    CircuitBreakerTripped: form({ error_streak: whole(1e9) }, ({ error_streak }) => [
      { kind: 'streak', errors: error_streak },
    ]),
    ObservationAppended: just({ kind: 'counted', counter: 'observation_count' }),
    MemoryCommitted: just({ kind: 'counted', counter: 'memory_commit_count' }),
    ReflectionCompacted: just({ kind: 'counted', counter: 'compaction_count' }),
    KnowledgeSearched: searched,
    KnowledgeRetrieved: form({ context_tokens: tokens }, ({ context_tokens }) => [
      { kind: 'spent', nanos: 0, tokens: context_tokens },
    ]),
    KnowledgeEvaluated: knowledge,
  }),
);

const money = (kind: 'credited' | 'spent'): Form =>
  form({ amount_micro_credits: whole(MOST_USD * 1e6) }, ({ amount_micro_credits }) => [
    { kind, nanos: amount_micro_credits * 1000 },
  ]);
const orNull = <Schema extends z.ZodType>(schema: Schema): z.ZodDefault<z.ZodNullable<Schema>> =>
  schema.nullable().default(null);

/** How much of the way a score moves the aggregate. */
const SCORE_WEIGHT = 0.3;

/** The `data` of a `Custom` event, by its `event_type`. */
const CUSTOM = new Map<string, Form>([
  ...STRATEGY_EVENTS.map((event) => [`strategy.${event}`, just({ kind: 'strategy', event })] as const),
  ...Object.entries({
    'autonomic.CostCharged': money('spent'),
    'autonomic.CreditDeposited': money('credited'),
    'autonomic.RollbackRequested': form({ rollback_to: name }, ({ rollback_to }) => [
      { kind: 'rollback', to: rollback_to },
    ]),
    'knowledge.indexed': knowledge,
    'knowledge.searched': searched,
    'egri.knowledge.promoted': form(
      {
        version: name,
        rollback_target: orNull(name),
        trial_id: orNull(name),
        baseline_score: orNull(z.number()),
        promoted_score: orNull(z.number()),
        artifact: z.object({ health_threshold: score.nullish() }).nullish(),
      },
      ({ version, artifact, ...rest }) => [
        {
          kind: 'promoted',
          promotion: {
            ...rest,
            active_version: version,
            health_threshold: artifact?.health_threshold ?? null,
          },
        },
      ],
    ),
    'eval.InlineCompleted': form({ score: score.optional() }, ({ score }) => [
      {
        kind: 'evaluated',
        counter: 'inline_eval_count',
        scores: score === undefined ? [] : [score],
        weight: SCORE_WEIGHT,
      },
    ]),
    'eval.AsyncCompleted': form({ scores: z.array(z.object({ value: score })).default([]) }, ({ scores }) => [
      {
        kind: 'evaluated',
        counter: 'async_eval_count',
        scores: scores.map(({ value }) => value),
        weight: SCORE_WEIGHT,
      },
    ]),
    'eval.QualityChanged': form({ aggregate_quality: score }, ({ aggregate_quality }) => [
      { kind: 'evaluated', scores: [aggregate_quality], weight: 1 },
    ]),
    'anima.capability_granted': just({ kind: 'belief', capabilities: 1 }),
    'anima.capability_revoked': just({ kind: 'belief', capabilities: -1 }),
    'anima.policy_violation_detected': just({ kind: 'belief', violations: 1 }),
    'anima.trust_updated': form({ peer_id: name.default(''), new_score: score }, ({ peer_id, new_score }) => [
      { kind: 'belief', trust: [peer_id, new_score] },
    ]),
  }),
]);

const TIME = 'must be milliseconds since 1970, or a time with its zone such as 2026-03-01T09:00:00Z';
const isoTime = z.iso.datetime({ offset: true });

/** Also as Python and `strftime` write it: with a space for the T, and no colon in the offset. */
function readTime(at: unknown): unknown {
  if (typeof at !== 'string') return at;
  const iso = at.replace(' ', 'T').replace(/([+-]\d\d)(\d\d)$/, '$1:$2');
  return isoTime.safeParse(iso).success ? Date.parse(iso) : at;
}

const heading = z.object({
  id: z.union([eventId, z.int().transform(String)]).nullish(),
  at: z
    .unknown()
    .transform(readTime)
    .pipe(z.number(TIME).min(0, TIME).max(LAST_MS, TIME).nullish())
    .optional(),
});

/** As seconds these are the years 2017 to 2096, and as milliseconds some weeks of 1970. */
export const isInSeconds = ({ atMs = 0 }: Event): boolean => atMs >= 1.5e9 && atMs < 4e9;
export const IN_SECONDS = 'must be milliseconds since 1970, but looks like seconds';

function refuse(path: Path, message: string, hint?: string): Checked<never> {
  return { faults: [{ path, message, hint }] };
}

/** The original has many more types than its controller reads. Those give no facts. */
function readFacts(event: JsonObject, path: Path): Checked<Fact[]> {
  const { kind, type, event_type, data } = event;
  if (kind !== undefined || typeof type !== 'string' || !/^[A-Z]/.test(type)) {
    const known = typeof kind === 'string' && KINDS.get(kind);
    if (known) return check(known, event, path);
    const kinds = [...KINDS.keys()];
    if (typeof kind !== 'string') return refuse([...path, 'kind'], `must be one of ${kinds.join(', ')}`);
    const given = kind.slice(0, 100);
    return refuse([...path, 'kind'], `there is no kind ${JSON.stringify(given)}`, suggest(given, kinds));
  }
  if (type !== 'Custom') return check(TYPES.get(type) ?? NO_FACTS, event, path);
  if (typeof event_type !== 'string') return refuse([...path, 'event_type'], 'must be text');
  return check(CUSTOM.get(event_type) ?? NO_FACTS, data ?? {}, [...path, 'data']);
}
const NO_FACTS: Form = z.unknown().transform(() => []);

export function readEvent(event: unknown, path: Path = []): Checked<Event> {
  if (!isObject(event)) return refuse(path, 'must be a JSON object');
  const [head, body] = [check(heading, event, path), readFacts(event, path)];
  if (head.faults || body.faults) return { faults: [...(head.faults ?? []), ...(body.faults ?? [])] };

  const [id, atMs, facts] = [head.value.id, head.value.at ?? undefined, body.value];
  if (id) return { value: { key: keyOf(id, facts), atMs, facts } };
  const credit = facts.find((fact) => fact.kind === 'credited');
  if (!credit) return { value: { atMs, facts } };
  if (atMs !== undefined) return { value: { key: `credit ${atMs} ${credit.nanos}`, atMs, facts } };
  return refuse(path, 'a credit needs an id or an at, so that it counts once if it is sent twice');
}
