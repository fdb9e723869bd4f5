/* The native methods of prony.Load. */
#include <prony/load.h>

#include <jni.h>
#include <string.h>

#define NATIVE(type, name, ...)                                                                    \
    JNIEXPORT type JNICALL Java_prony_Load_##name(__VA_ARGS__);                                    \
    JNIEXPORT type JNICALL Java_prony_Load_##name(__VA_ARGS__)
#define CALL __attribute__((unused)) JNIEnv *java, __attribute__((unused)) jclass owner

enum { SUBJECT, VARIANT, PATTERN, CACHE, METHOD, TEXTS };

static struct prony_load *load_of(jlong handle)
{
    return (struct prony_load *)(intptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static jstring string_of(JNIEnv *java, const char *text)
{
    return text && !(*java)->ExceptionCheck(java) ? (*java)->NewStringUTF(java, text) : NULL;
}

NATIVE(jlong, open, CALL, jboolean is_profile, jobjectArray arrays, jlong count, jlong workers,
       jlong duration_ns, jlong working_set, jdouble level_pct)
{
    jbyteArray held[TEXTS] = {0};
    char *texts[TEXTS] = {0};
    for (jsize i = 0; i < TEXTS && !(*java)->ExceptionCheck(java); i++)
        if ((held[i] = (*java)->GetObjectArrayElement(java, arrays, i)))
            texts[i] = (char *)(*java)->GetByteArrayElements(java, held[i], NULL);

    struct prony_load *load = NULL;
    struct prony_load_options options = {
        .size = sizeof options,
        .workers = (size_t)workers,
        .duration_ns = duration_ns,
        .variant = texts[VARIANT],
        .pattern = texts[PATTERN],
        .cache = texts[CACHE],
        .working_set = (size_t)working_set,
        .method = texts[METHOD],
        .level_pct = level_pct,
    };
    if (!(*java)->ExceptionCheck(java) && is_profile)
        prony_load_profile(texts[SUBJECT], &options, &load);
    else if (!(*java)->ExceptionCheck(java))
        prony_load_trigger(texts[SUBJECT], (uint64_t)count, &options, &load);

    for (size_t i = 0; i < TEXTS; i++)
        if (texts[i])
            (*java)->ReleaseByteArrayElements(java, held[i], (jbyte *)texts[i], JNI_ABORT);
    return (jlong)(intptr_t)load;
}

NATIVE(jint, run, CALL, jlong handle)
{
    return prony_load_run(load_of(handle));
}

NATIVE(void, stop, CALL, jlong handle)
{
    prony_load_stop(load_of(handle));
}

NATIVE(jobject, result, CALL, jlong handle, jint index)
{
    const struct prony_load_result *result = prony_load_result(load_of(handle), (size_t)index);
    jclass type = result ? (*java)->FindClass(java, "prony/Load$Result") : NULL;
    if (!type)
        return NULL;
    jmethodID constructor =
        (*java)->GetMethodID(java, type, "<init>", "(Ljava/lang/String;Ljava/lang/String;DDDDZ)V");
    jstring event = string_of(java, result->event), counter = string_of(java, result->counted_by);
    if ((*java)->ExceptionCheck(java))
        return NULL;
    return (*java)->NewObject(java, type, constructor, event, counter, result->target,
                              result->counted, result->expected, result->seconds,
                              (jboolean)(result->reached != 0));
}

NATIVE(void, close, CALL, jlong handle)
{
    prony_load_close(load_of(handle));
}

NATIVE(jint, plugIn, CALL, jbyteArray path)
{
    jbyte *text = (*java)->GetByteArrayElements(java, path, NULL);
    if (!text)
        return -1;
    int status = prony_trigger_add_plugin((const char *)text);
    (*java)->ReleaseByteArrayElements(java, path, text, JNI_ABORT);
    return status;
}

NATIVE(jstring, event, CALL, jint index)
{
    const struct prony_trigger *trigger = prony_trigger_at((size_t)index);
    return string_of(java, trigger ? trigger->name : NULL);
}

NATIVE(jbyteArray, lastError, CALL)
{
    const char *text = prony_last_error();
    jsize length = (jsize)strlen(text);
    jbyteArray bytes = (*java)->NewByteArray(java, length);
    if (bytes)
        (*java)->SetByteArrayRegion(java, bytes, 0, length, (const jbyte *)text);
    return bytes;
}
