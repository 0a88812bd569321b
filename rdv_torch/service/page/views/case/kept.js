// A kept case and its pictures, each of which is fetched once.

import { get, getFile, getImage, isRefusal, path, upload } from "../../api.js";
import { isSamePlace, partyOf, signaturesOf, standingOf } from "../../parts/signers.js";

export class KeptCase {
  #images = new Map();

  constructor(verdict) {
    this.verdict = verdict;
    this.signatures = signaturesOf(verdict);
    // Those who signed come first, since an account may have more signatories than a row can show.
    const isAbsent = (writer) => standingOf(partyOf(verdict, writer)) === "absent";
    this.writers = verdict.writers.toSorted((one, other) => isAbsent(one) - isAbsent(other));
    this.pages = verdict.pictures.filter((each) => each.kind === "page");
  }

  /** With all that is shown first. */
  static async load(id) {
    const kept = new KeptCase(await get(path`cases/${id}`));
    const { writer, signature, page } = kept.opening;
    await Promise.all([
      kept.questioned(signature, writer),
      kept.counterparts(signature, writer),
      kept.page(page),
    ]);
    return kept;
  }

  /** The `writer`, the `signature` and the `page` that a person should see first. */
  get opening() {
    const { reused, writers } = this.verdict;
    const writer = reused?.[0].writer ?? this.verdict.writer ?? writers[0];
    const signature = reused ? this.signatureAt(reused[0]) : this.signatureOf(writer);
    return { writer, signature, page: signature?.page };
  }

  signatureAt(place) {
    return place && this.signatures.find((each) => isSamePlace(each, place));
  }

  /** The one that the writer's verdict rests on. */
  signatureOf(writer) {
    return this.signatureAt(partyOf(this.verdict, writer));
  }

  /**
   * A signature as a specimen for the bench, turned as it was for the writer. Null if it was
   * erased.
   */
  async questioned(signature, writer) {
    const picture =
      signature &&
      this.verdict.pictures.find(
        (each) => each.kind === "signature" && isSamePlace(each, signature),
      );
    const turn = signature === this.signatureOf(writer) ? partyOf(this.verdict, writer)?.turn : 0;
    return picture ? { ...(await this.#specimen(picture)), turn } : null;
  }

  /** What it is compared with, each with a `caption`: itself on other cases, and the references. */
  async counterparts(signature, writer) {
    const party = partyOf(this.verdict, writer);
    const pictures = this.verdict.pictures.filter(
      (each) => each.kind === "reference" && each.writer === writer,
    );
    const references = pictures.map(async (picture, place) => {
      const isCopied = [party?.copy_of, party?.resembles].includes(picture.name);
      const caption = `Reference ${place + 1}${isCopied ? ", which it seems to copy" : ""}`;
      return { ...(await this.#specimen(picture)), caption, isAlarming: isCopied };
    });
    const reuses = (this.verdict.reused ?? []).filter(
      (each) => signature && isSamePlace(each, signature) && each.also_on.case,
    );
    return (
      await Promise.all([...reuses.map((each) => KeptCase.#elsewhere(each)), ...references])
    ).filter(Boolean);
  }

  /** That page as a `Sheet` shows it, or else the last one that was kept. Null if none was. */
  async page(number) {
    const picture = this.pages.find((each) => each.page === number) ?? this.pages.at(-1);
    if (!picture) return null;
    const [, , width, height] = picture.box;
    const { src } = await this.#image(picture.number);
    return {
      page: picture.page,
      numbers: this.pages.map((each) => each.page),
      image: src,
      width,
      height,
    };
  }

  /** The URL of one specimen's ink laid over another's. */
  async overlay(questioned, reference) {
    return (await this.#image(`${questioned.number}/over/${reference.number}`)).src;
  }

  /**
   * The verdict on a box, from the page's picture and today's references. The case does not change.
   */
  async judge({ page, box }) {
    const { id, account, amount, writers } = this.verdict;
    const picture = this.pages.find((each) => each.page === page);
    const [file, image] = await Promise.all([
      getFile(path`cases/${id}/pictures/${picture.number}`),
      this.#image(picture.number),
    ]);
    const zoom = [image.width / picture.box[2], image.height / picture.box[3]];
    const crop = box.map((edge, side) => Math.round(edge * zoom[side % 2])).join();
    const signers = account ? { account, amount } : { writer: writers };
    return {
      writer: writers[0],
      ...(await upload("verify", { file: new File([file], "The box"), crop, ...signers })),
    };
  }

  static async #elsewhere({ writer, also_on: place }) {
    try {
      const other = new KeptCase(await get(path`cases/${place.case}`));
      const picture = other.verdict.pictures.find(
        (each) => each.kind === "signature" && each.writer === writer && each.page === place.page,
      );
      return (
        picture && {
          ...(await other.#specimen(picture)),
          number: null,
          otherCase: place.case,
          isAlarming: true,
        }
      );
    } catch (error) {
      // A batch may name a row that it could not keep.
      if (isRefusal(error, "unknown_case")) return null;
      throw error;
    }
  }

  async #specimen({ number, box_in_picture: box, scale, dpi }) {
    const { src, width, height } = await this.#image(number);
    return { number, url: src, width, height, box, inchesPerPixel: scale && dpi && scale / dpi };
  }

  #image(name) {
    if (!this.#images.has(name)) {
      const loading = getImage(path`cases/${this.verdict.id}/pictures/` + name);
      loading.catch(() => this.#images.delete(name));
      this.#images.set(name, loading);
    }
    return this.#images.get(name);
  }
}
