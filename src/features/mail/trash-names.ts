import { specialUse } from 'imapflow/lib/special-use.js';

/** Without case, accents or invisible characters. */
const plain = (name: string) =>
  name
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\p{M}\p{Cf}]/gu, '');

const list = (lines: string[]) => lines.flatMap((line) => line.split(', ')).map(plain);

/** These count anywhere in a path. */
const PARTS = list([
  'trash, junk, spam, deleted, recycle bin, wastebasket, bulk mail, recoverable items',
  'papierkorb, gelöscht, geloescht, mülleimer, unerwünscht, prullenbak, prullenmand, verwijderd, ongewenst',
  'corbeille, supprimé, indésirable, pourriel, papelera, paperera, eliminad, borrados, no deseado, basura',
  'cestino, eliminat, indesiderat, lixeira, excluíd, apagados, reciclagem, gunoi, șterse',
  'papperskorg, borttag, skräp, papirkurv, slettet, slettede, søppel, uønsket, roskakori, roskaposti, poistetut',
  'usunięte, odstraněn, nevyžádan, nevyžiadan, smeće, izbrisan, törölt, levélszemét, silinmiş, silinen, gereksiz',
  'корзин, удален, спам, нежелательн, кошик, видален, кошче, изтрит, απορρίμματα, διαγραμμέν, ανεπιθύμητ',
  'ゴミ箱, ごみ箱, 削除済み, 迷惑メール, 垃圾, 已删除, 已刪除, 刪除的, 废纸篓, 回收站, 휴지통, 지운 편지함, 스팸, 정크',
  'محذوف, مهملات, אשפה, דואר זבל, ถังขยะ, thùng rác, thư rác, sampah',
]);

/** These are too short for that, and count as whole words. */
const WORDS = new Set(list(['bin, bulk, rubbish, müll, lixo, kosz, koš, kuka, çöp']));

/** imapflow knows the names that mail programs use, in many more languages. These count as a whole level. */
const isKnownName = (name: string) => /Trash|Junk/.test(specialUse(false, { name, flags: new Set() }).flag ?? '');

export function soundsLikeTrash(path: string) {
  const name = plain(path);
  return (
    PARTS.some((part) => name.includes(part)) ||
    name.split(/\P{L}+/u).some((word) => WORDS.has(word)) ||
    path.split(/[./\\]/).some(isKnownName)
  );
}
