// The orders that a board knows. Events only say what to read, so the board is right with or without them.
import { Problem, serverNow, unlessMissing } from '../kit/api.js';
import { businessDay } from '../kit/format.js';
import { byAge, KITCHEN_STATUSES } from '../kit/orders.js';
import { storedIds } from './tablet.js';
import { Withdrawn } from './withdrawn.js';

/** @typedef {import('../kit/types.js').Order} Order */

/** Past this many changed orders, one list is cheaper than reading each. */
const READ_EACH_UP_TO = 8;
/** An order that this board never showed may still be on a printed ticket, or on another board, for about this long. */
const ON_PAPER_MS = 2 * 3_600_000;

/** @param {Order} order */
const inKitchen = (order) => KITCHEN_STATUSES.includes(order.status);

/** @param {Order} order */
const wordFromOutside = ({ lifecycle }) => JSON.stringify([lifecycle.remindedAt, lifecycle.refundedLines]);

export class Book {
  /** @type {import('../kit/types.js').Shop} */
  shop;
  /** Whether the last read was answered. */
  reachable = true;
  /** @type {Withdrawn} */
  withdrawn;

  /** @type {Map<string, Order>} */
  #orders = new Map();
  /** @type {Set<string|undefined>} */
  #stale = new Set();
  #reading = false;
  /** The orders on this device's board, so that it can ask what became of them while it was closed. */
  #shown;
  /** @type {string[]} Those of its last visit, until it has asked. */
  #shownBefore;
  #api;
  #listener;

  /**
   * @param {import('../kit/api.js').Api} api
   * @param {import('../kit/types.js').Shop} shop
   * @param {{onChange: () => void, onNews: () => void}} listener
   *   News is a reminder, a refunded dish, a cancellation or an order accepted by itself.
   */
  constructor(api, shop, listener) {
    this.#api = api;
    this.shop = shop;
    this.#listener = listener;
    this.withdrawn = new Withdrawn(shop.id, (order) => this.earlierDayOf(order));
    this.#shown = storedIds(`tiffin.shown.${shop.id}`);
    this.#shownBefore = this.#shown.read();
  }

  /**
   * Lists the orders of one status, longest waiting first.
   * @param {string} status
   */
  inStatus(status) {
    return [...this.#orders.values()].filter((order) => order.status === status).sort(byAge);
  }

  /**
   * Gives the business day of an order's ticket, or nothing if that is today. Tickets start again
   * each day, so without it two orders could go by one number.
   * @param {Order} order
   */
  earlierDayOf(order) {
    const day = businessDay(order.lifecycle.paidAt, this.shop.timeZone);
    return day < businessDay(serverNow(), this.shop.timeZone) ? day : '';
  }

  /** Lists the orders in the kitchen that have a refund under way. */
  refunding() {
    return [...this.#orders.values()].filter((order) => inKitchen(order) && order.lifecycle.refundStatus === 'PENDING');
  }

  /**
   * Reads an order again, or with no id everything. Reads go one at a time, so none overtakes another.
   * @param {string} [id]
   */
  async reread(id) {
    this.#stale.add(id);
    if (this.#reading) return;
    this.#reading = true;
    while (this.#stale.size) {
      const ids = [...this.#stale];
      this.#stale.clear();
      try {
        await (!this.reachable || ids.includes(undefined) || ids.length > READ_EACH_UP_TO ? this.#readAll() : this.#readEach(ids));
        this.reachable = true;
      } catch (error) {
        this.reachable = false;
        if (!(error instanceof Problem)) reportError(error);
        else if (error.status === 403) location.reload();
      }
      this.#changed();
    }
    this.#reading = false;
  }

  /**
   * Takes a step, such as "acceptance", from the version that the card showed.
   * @param {Order} order
   * @param {string} step
   */
  async take(order, step) {
    try {
      const taken = await this.#api.send('POST', `/management/orders/${order.id}/${step}`, { version: order.version });
      if (taken.lifecycle.cancelReason) this.withdrawn.dismiss(order.id);
      this.#learn(taken);
      this.#changed();
    } catch (error) {
      this.reread(order.id);
      throw error;
    }
  }

  #changed() {
    const cards = [...this.#orders.values()].filter(inKitchen).map(({ id }) => id);
    this.#shown.write([...new Set([...this.#shownBefore, ...cards, ...this.withdrawn.ids()])]);
    this.#listener.onChange();
  }

  async #readAll() {
    // No read is under way, so nothing older can bring these back.
    for (const [id, order] of this.#orders) if (!inKitchen(order)) this.#orders.delete(id);
    const shopId = this.shop.id;
    const recent = (order) => Date.parse(order.createdAt) > serverNow() - ON_PAPER_MS;
    const [open, cancelled, shop] = await Promise.all([
      this.#api.all('/management/orders', { shopId, status: KITCHEN_STATUSES.join() }),
      this.#api.all('/management/orders', { shopId, status: 'CANCELLING,REFUNDING,CANCELLED', limit: 50 }, recent),
      this.#api.get(`/management/shops/${shopId}`),
    ]);
    this.shop = shop;
    const gone = new Set([...this.#orders.keys(), ...this.#shownBefore]);
    for (const order of [...open, ...cancelled]) {
      gone.delete(order.id);
      this.#learn(order);
    }
    await this.#readEach([...gone]);
    this.#shownBefore = [];
  }

  /** @param {string[]} ids */
  async #readEach(ids) {
    for (let i = 0; i < ids.length; i += READ_EACH_UP_TO) {
      const some = ids.slice(i, i + READ_EACH_UP_TO);
      // A database that was restored from a backup may not have the order.
      const orders = await Promise.all(some.map((id) => this.#api.get(`/management/orders/${id}`).catch(unlessMissing)));
      orders.forEach((order, place) => (order ? this.#learn(order) : this.#orders.delete(some[place])));
    }
  }

  /** @param {Order} order */
  #learn(order) {
    const known = this.#orders.get(order.id);
    if (known?.version > order.version) return;
    this.#orders.set(order.id, order);
    const wasHere = known && inKitchen(known);
    const withdrawn = this.withdrawn.note(order);
    const amended = wasHere && wordFromOutside(known) !== wordFromOutside(order);
    if (withdrawn || amended || (!wasHere && order.status === 'ACCEPTED')) this.#listener.onNews();
  }
}
