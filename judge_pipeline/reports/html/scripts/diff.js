// What differs between two texts, as ranges of characters in each.

const MOST_CELLS = 6_000_000;
// From fine to coarse: words, sentences, lines. Scripts that are written without spaces go by the character.
const PIECES = [
  /\s+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}]+|[^]/gu,
  /[^.!?\n]*[.!?\n]|[^.!?\n]+/g,
  /[^\n]*\n|[^\n]+/g,
];

// For each list, whether each piece is in their longest common subsequence. Null if that would take too long.
function shared(one, other) {
  let start = 0;
  let end = 0;
  const shorter = Math.min(one.length, other.length);
  while (start < shorter && one[start] === other[start]) start++;
  while (end < shorter - start && one.at(-1 - end) === other.at(-1 - end)) end++;
  const [height, width] = [one, other].map((pieces) => pieces.length - start - end + 1);
  if (height * width > MOST_CELLS) return null;
  const longest = new Uint16Array(height * width);
  for (let i = height - 2; i >= 0; i--) {
    for (let j = width - 2; j >= 0; j--) {
      const at = i * width + j;
      const same = one[start + i] === other[start + j];
      longest[at] = same ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  const kept = [one, other].map((pieces) => pieces.map((_, index) => index < start || index >= pieces.length - end));
  for (let i = 0, j = 0; i < height - 1 && j < width - 1; ) {
    if (one[start + i] === other[start + j]) kept[0][start + i++] = kept[1][start + j++] = true;
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return kept;
}

// Two changes with only space between them are one.
function changedRanges(text, pieces, kept) {
  const ranges = [];
  let at = 0;
  pieces.forEach((piece, index) => {
    if (!kept[index]) {
      const last = ranges.at(-1);
      if (last && !text.slice(last[1], at).trim()) last[1] = at + piece.length;
      else ranges.push([at, at + piece.length]);
    }
    at += piece.length;
  });
  return ranges;
}

// The ranges that only the first text has, and those that only the second has. Null if the texts differ too widely.
function differences(...texts) {
  for (const pattern of PIECES) {
    const pieces = texts.map((text) => text.match(pattern) ?? []);
    const kept = shared(...pieces);
    if (kept) return texts.map((text, side) => changedRanges(text, pieces[side], kept[side]));
  }
  return null;
}
