import { Composer, type CST, type Document, Lexer, type LineCounter, Parser, YAMLParseError } from 'yaml';
import { LIMITS } from './workflow.ts';

/** The library's own driver sets no limits, and deep nesting makes it end the process. This one can be stopped. */
export function* syntaxOf(
  text: string,
  parser: Parser,
  goesOn: (token: string) => boolean,
): Iterable<CST.Token> {
  for (const token of new Lexer().lex(text)) {
    yield* parser.next(token);
    if (!goesOn(token)) return;
  }
  yield* parser.end();
}

/** As the library's `parseDocument`, but nesting too deep is one of the document's errors. */
export function parseYaml(
  text: string,
  options: ConstructorParameters<typeof Composer>[0],
  lineCounter?: LineCounter,
): Document.Parsed {
  lineCounter?.addNewLine(0);
  const parser = new Parser(lineCounter?.addNewLine);
  // The stack holds more than collections, so the exact limit is for those who walk the tree.
  const isShallow = (): boolean => parser.stack.length <= 2 * LIMITS.depth;
  const [first, second] = new Composer(options).compose(syntaxOf(text, parser, isShallow), true, text.length);
  const document = first as Document.Parsed;
  const refuse = (at: number, code: YAMLParseError['code'], message: string): void =>
    void document.errors.push(new YAMLParseError([at, at], code, message));
  if (!isShallow())
    refuse(parser.offset, 'RESOURCE_EXHAUSTION', `nested more than ${LIMITS.depth} levels deep`);
  if (second)
    refuse(
      second.range[0],
      'MULTIPLE_DOCS',
      'a file holds one definition, but a second YAML document starts here',
    );
  return document;
}
