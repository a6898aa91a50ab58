import { withDeadline } from '../../platform/clock.ts';
import { createGateway } from '../../platform/models/gateway.ts';
import type { Output, Request } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Gateway, ModelReply } from '../../protocol/models.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { formatDuration } from '../../protocol/units.ts';
import { capture } from './capture.ts';
import { withoutStyle } from './core/elements.ts';
import { evidenceFor, INSTRUCTIONS, promptFor, verdictOf } from './core/question.ts';
import { HOW_TO_GET_ONE } from './llava.ts';
import { decode, scaledForModel } from './pictures.ts';
import type { Studio } from './studio.ts';

const [ANSWER_TOKENS, ANSWER_MS] = [2000, 600_000];

export async function ask(
  studio: Studio,
  request: Request<'eyes.ask'>,
  context: CallContext,
): Promise<Output<'eyes.ask'>> {
  const { host, album, llava } = studio;
  const { question, image: given, url, html } = request;
  const { caller, signal } = context;
  if ([given, url, html].filter((each) => each !== undefined).length !== 1)
    throw new AutonomicError('invalid_input', 'Give one of url, html and image to ask about');
  const config = host.config();
  const named = request.model ?? config.eyes.model;
  if (named === undefined && !config.eyes.llava_model && !config.models.default)
    throw new AutonomicError('model_not_configured', 'No vision model is configured', {
      hint: HOW_TO_GET_ONE,
    });

  const picture = await (given
    ? decode(album.find(given, caller), given)
    : capture(studio, request, context));
  const elements = (picture.elements ?? []).map(withoutStyle);
  const message = {
    role: 'user',
    text: promptFor(question, elements, picture),
    pngs: [await scaledForModel(picture.png)],
  } as const;

  function put(gateway: Gateway, model: string): Promise<ModelReply> {
    const spender = caller.payers ?? { agent: 'eyes' };
    const limits = { maxTokens: ANSWER_TOKENS, timeoutMs: ANSWER_MS };
    const call = { model, system: INSTRUCTIONS, messages: [message], spender, ...limits };
    const reason = new AutonomicError(
      'timeout',
      `The model ${model} gave no answer in ${formatDuration(ANSWER_MS)}`,
    );
    return withDeadline(host.clock, { ms: ANSWER_MS, reason, signal }, (ending) =>
      gateway.generate(call, ending),
    );
  }
  const { text, finish, model, usage } = await (named === undefined && config.eyes.llava_model
    ? llava.use(({ entry }) =>
        put(createGateway({ ...host, config: () => ({ ...config, models: { llava: entry } }) }), 'llava'),
      )
    : put(await host.models(), named ?? 'default'));
  if (finish !== 'complete' || !text.trim())
    throw new AutonomicError(
      'no_answer',
      `${model} ${finish === 'cut_off' ? 'did not finish its answer' : 'gave no answer'}`,
    );
  const answer = host.secrets.redact(text.trim());
  const evidence = { image: album.keep(picture.png), elements: evidenceFor(question, answer, elements) };
  return { answer, verdict: verdictOf(answer), evidence, model, usage };
}
