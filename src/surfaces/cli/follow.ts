import type { JsonObject } from '../../protocol/json.ts';

const WAIT_MS = 30_000;

type Page = { cursor: string } & Record<string, unknown[]>;

/** Waits for the reader, so that a slow one piles nothing up. Returns whether it is still there. */
function print(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text && `${text}\n`, (error) => resolve(!error)));
}

/** Prints the first page of an operation that `follows`, and then each one that lists something new. */
export async function follow(
  field: string,
  input: JsonObject,
  call: (input: JsonObject) => Promise<unknown>,
  forPeople?: (page: unknown) => string,
): Promise<void> {
  const textOf = (page: Page): string =>
    forPeople?.(page) ?? (page[field] ?? []).map((item) => JSON.stringify(item)).join('\n');

  let page = (await call(input)) as Page;
  for (let text = textOf(page); await print(text); text = page[field]?.length ? textOf(page) : '')
    page = (await call({ ...input, after: page.cursor, wait_ms: WAIT_MS })) as Page;
}
