/* A shared library that stands between a caller and its callback. */
void relay(void (*callback)(double amount), double amount)
{
    callback(amount);
    __asm__ volatile(""); /* or it would be a jump, and leave no frame */
}
