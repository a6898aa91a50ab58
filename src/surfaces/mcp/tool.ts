import type * as z from 'zod';
import { type Call, type OperationName, type Output, operations } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { JsonObject } from '../../protocol/json.ts';
import type { Operation, SurfaceContext } from '../../protocol/operation.ts';
import { check, describeFaults } from '../../protocol/validation.ts';

export type ToolContext = SurfaceContext & { call: Call };

/** What an agent can call: an operation as it is, or an adapter that gives operations another shape. */
export interface Tool extends Pick<Operation, 'description' | 'input' | 'effect'> {
  /** It is in the default list. */
  isListed?: boolean;
  run(input: JsonObject, context: ToolContext): Promise<unknown>;
}

/** A result with pictures, each a PNG in base64. */
export class Illustrated {
  readonly said: object;
  readonly pictures: string[];

  constructor(said: object, pictures: string[]) {
    this.said = said;
    this.pictures = pictures;
  }
}

/** An operation's output in its `brief` form, with `more` said beside it. */
export async function briefly<Name extends OperationName>(
  name: Name,
  output: Output<Name>,
  context: ToolContext,
  more?: object,
): Promise<unknown> {
  const brief = operations.get(name)?.brief?.(output);
  if (!brief) return output;
  const fetched = brief.images.map((image) =>
    context.call('eyes.image', { image, for_model: true }, context),
  );
  return new Illustrated(
    { ...brief.said, ...more },
    (await Promise.all(fetched)).map(({ png }) => png),
  );
}

export function adapter<Input extends z.ZodObject>(
  definition: Omit<Tool, 'run' | 'input'> & {
    input: Input;
    run(input: z.output<Input>, context: ToolContext): Promise<unknown>;
  },
): Tool {
  return {
    ...definition,
    async run(input, context) {
      const { value, faults } = check(definition.input, input);
      if (faults) throw new AutonomicError('invalid_input', describeFaults(faults));
      return definition.run(value, context);
    },
  };
}
